; What goes round a call of BLAS or LAPACK. blas.py fills in the dollar names.
;
; OpenBLAS has a table of 128 buffers, of which each call in progress takes one, and it is not safe when that overflows.
; So a caller first takes one of a smaller number of slots, and waits if none is free. Each thread begins its search at a
; slot of its own, so that threads seldom share a cache line.

%Slot = type { i64, [15 x i64] }  ; nonzero while taken

@own_slots = internal global [$own_slots x %Slot] zeroinitializer, align 128
@numpy_slots = internal global [$numpy_slots x %Slot] zeroinitializer, align 128

declare void @PyErr_Clear()
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare i32 @feholdexcept(ptr)
declare i32 @fesetenv(ptr)
declare i32 @fetestexcept(i32)
declare ptr @memset(ptr, i32, i64)
declare i64 @pthread_self()
declare i32 @usleep(i32)

; Before a call of Prong's OpenBLAS. After it, the caller stores 0 in the slot that this returns.
define ptr @prong_blas_acquire() nounwind {
  %slot = call ptr @acquire(ptr @own_slots, i64 $own_slots)
  ret ptr %slot
}

; Likewise for SciPy's, which is built as NumPy's is.
define ptr @prong_scipy_acquire() nounwind {
  %slot = call ptr @acquire(ptr @numpy_slots, i64 $numpy_slots)
  ret ptr %slot
}

; For the child of a fork, where the other threads are gone.
define void @prong_blas_forget() nounwind {
  call ptr @memset(ptr @own_slots, i32 0, i64 ptrtoint (ptr getelementptr (%Slot, ptr null, i64 $own_slots) to i64))
  call ptr @memset(ptr @numpy_slots, i32 0, i64 ptrtoint (ptr getelementptr (%Slot, ptr null, i64 $numpy_slots) to i64))
  ret void
}

define internal ptr @acquire(ptr %slots, i64 %count) nounwind {
entry:
  %thread = call i64 @pthread_self()
  %mixed = mul i64 %thread, -7046029254386353131  ; Fibonacci hashing
  %first = lshr i64 %mixed, 32
  br label %try
try:
  %tried = phi i64 [ 0, %entry ], [ %one_more, %next ], [ 0, %nap ]
  %turn = add i64 %first, %tried
  %index = urem i64 %turn, %count
  %slot = getelementptr %Slot, ptr %slots, i64 %index
  %holder = atomicrmw xchg ptr %slot, i64 1 acquire
  %is_ours = icmp eq i64 %holder, 0
  br i1 %is_ours, label %done, label %next
next:
  %one_more = add i64 %tried, 1
  %are_all_taken = icmp eq i64 %one_more, %count
  br i1 %are_all_taken, label %nap, label %try
nap:
  call i32 @usleep(i32 200)
  br label %try
done:
  ret ptr %slot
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
  %slot = call ptr @acquire(ptr @numpy_slots, i64 $numpy_slots)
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
