"""One model of cycles and memory traffic. It picks the loops for threads and lanes, and prices whole schedules.

`sizes` says how long loops are. `profile` counts the operations of a nest, `traffic` the bytes that it moves between
caches, and `planner` adds them up for each way of marking it. Nothing here decides what is legal.
"""
