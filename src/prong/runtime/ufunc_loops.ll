; What goes round a ufunc's inner loop that may set a Python exception. ufunc_loops.py fills in the dollar names.
;
; Such a loop takes the GIL just to set it, and on one of the pool's threads it is lost as the GIL is given back. So
; after any sign of trouble the loop, which changes no input, runs again with the GIL held.

declare void @PyErr_Clear()
declare ptr @PyErr_Occurred()
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @feholdexcept(ptr)
declare i32 @fesetenv(ptr)
declare i32 @fetestexcept(i32)
declare ptr @prong_errno()
declare ptr @prong_scipy_acquire()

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
  %errno = call ptr @prong_errno()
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

; Run a loop of numpy_linalg.py, whose first output is not empty. `words` begins with the positions in it of that
; output's address, of the dimensions and of the steps; the operands' addresses follow.
;
; The loop says that LAPACK failed by raising the floating-point flag "invalid". Without memory for its workspace it
; writes nothing, and in newer NumPy sets an exception.
define i32 @prong_call_gufunc(ptr %loop, ptr %words) nounwind {
entry:
  %environment = alloca [16 x i64], align 16
  %positions = load [3 x i64], ptr %words
  %output_word = extractvalue [3 x i64] %positions, 0
  %dimensions_word = extractvalue [3 x i64] %positions, 1
  %steps_word = extractvalue [3 x i64] %positions, 2
  %operands = getelementptr i64, ptr %words, i64 3
  %dimensions = getelementptr i64, ptr %words, i64 %dimensions_word
  %steps = getelementptr i64, ptr %words, i64 %steps_word
  %output_at = getelementptr i64, ptr %words, i64 %output_word
  %output = load ptr, ptr %output_at
  store i64 $unwritten, ptr %output
  %slot = call ptr @prong_scipy_acquire()
  call i32 @feholdexcept(ptr %environment)
  call void %loop(ptr %operands, ptr %dimensions, ptr %steps, ptr null)
  %invalid = call i32 @fetestexcept(i32 $fe_invalid)
  call i32 @fesetenv(ptr %environment)
  store atomic i64 0, ptr %slot release, align 8
  %written = load i64, ptr %output
  %has_run = icmp ne i64 %written, $unwritten
  br i1 %has_run, label %ran, label %no_memory
ran:
  %has_failed = icmp ne i32 %invalid, 0
  %status = zext i1 %has_failed to i32
  ret i32 %status
no_memory:
  %gil = call i32 @PyGILState_Ensure()
  call void @PyErr_Clear()
  call void @PyGILState_Release(i32 %gil)
  ret i32 $no_memory
}
