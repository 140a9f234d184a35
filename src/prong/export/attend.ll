; What stands for runtime/signals.ll where there is no Python. A loop stops only for the failure of an earlier one.

define ptr @prong_watched(ptr %frame) nounwind {
  ret ptr %frame
}

define preserve_mostcc i32 @prong_attend(ptr %frame, i64 %position) nounwind {
  %earlier = load atomic i64, ptr %frame monotonic, align 8
  %has_failed = icmp ne i64 %earlier, 0
  %is_before = icmp slt i64 %earlier, %position
  %is_over = and i1 %has_failed, %is_before
  %status = zext i1 %is_over to i32
  ret i32 %status
}
