"""The automatic scheduler. It acts only through the checked steps, so it can choose badly but never wrongly."""
