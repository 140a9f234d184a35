; What goes round a ufunc's inner loop that may set a Python exception. ufunc_loops.py fills in the dollar names.
;
; Such a loop takes the GIL just to set it, and on one of the pool's threads it is lost as the GIL is given back. So
; after any sign of trouble the loop, which changes no input, runs again with the GIL held.

declare void @PyErr_Clear()
declare ptr @PyErr_Occurred()
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @$errno_location()

define internal void @run(ptr %record, ptr %operands, ptr %dimensions, ptr %steps) nounwind {
  %loop = load ptr, ptr %record
  %data_at = getelementptr ptr, ptr %record, i64 1
  %data = load ptr, ptr %data_at
  call void %loop(ptr %operands, ptr %dimensions, ptr %steps, ptr %data)
  ret void
}

; Whether the loop sets an exception. None is left set.
define i32 @prong_ufunc_raises(ptr %record, ptr %operands, ptr %dimensions, ptr %steps) nounwind {
  %gil = call i32 @PyGILState_Ensure()
  call void @PyErr_Clear()
  call void @run(ptr %record, ptr %operands, ptr %dimensions, ptr %steps)
  %error = call ptr @PyErr_Occurred()
  call void @PyErr_Clear()
  call void @PyGILState_Release(i32 %gil)
  %has_raised = icmp ne ptr %error, null
  %status = zext i1 %has_raised to i32
  ret i32 %status
}

; Run a loop of pocketfft, and give whether it lacked memory. `words` has 3 operands, 3 dimensions, then the steps.
define i32 @prong_call_fourier(ptr %record, ptr %words) nounwind {
entry:
  %dimensions = getelementptr i64, ptr %words, i64 3
  %steps = getelementptr i64, ptr %words, i64 6
  %errno = call ptr @$errno_location()
  store i32 0, ptr %errno
  call void @run(ptr %record, ptr %words, ptr %dimensions, ptr %steps)
  %trouble = load i32, ptr %errno
  %is_fine = icmp eq i32 %trouble, 0
  br i1 %is_fine, label %done, label %again
done:
  ret i32 0
again:
  %status = call i32 @prong_ufunc_raises(ptr %record, ptr %words, ptr %dimensions, ptr %steps)
  ret i32 %status
}
