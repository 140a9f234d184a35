; What goes round a call of BLAS or LAPACK. blas.py fills in the dollar names.
;
; OpenBLAS has a table of 50 to 128 buffers, of which each call in progress takes one, and it is not safe when that overflows.
; So a caller first takes one of a smaller number of slots, and waits if none is free. Each thread begins its search at a
; slot of its own, so that threads seldom share a cache line.

%Slot = type { i64, [15 x i64] }  ; nonzero while taken

@own_slots = internal global [$own_slots x %Slot] zeroinitializer, align 128
@numpy_slots = internal global [$numpy_slots x %Slot] zeroinitializer, align 128

declare ptr @memset(ptr, i32, i64)
declare i64 @prong_thread()
declare void @prong_nap(i32)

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

; As the process ends, OpenBLAS unmaps its buffers, though daemon threads may be multiplying in them. So before that, all
; the slots are taken for good.
define void @prong_blas_close() nounwind {
entry:
  br label %take
take:
  %taken = phi i64 [ 0, %entry ], [ %one_more, %take ]
  call ptr @prong_blas_acquire()
  %one_more = add i64 %taken, 1
  %is_last = icmp eq i64 %one_more, $own_slots
  br i1 %is_last, label %done, label %take
done:
  ret void
}

; For the child of a fork, where the other threads are gone.
define void @prong_blas_forget() nounwind {
  call ptr @memset(ptr @own_slots, i32 0, i64 ptrtoint (ptr getelementptr (%Slot, ptr null, i64 $own_slots) to i64))
  call ptr @memset(ptr @numpy_slots, i32 0, i64 ptrtoint (ptr getelementptr (%Slot, ptr null, i64 $numpy_slots) to i64))
  ret void
}

define internal ptr @acquire(ptr %slots, i64 %count) nounwind {
entry:
  %thread = call i64 @prong_thread()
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
  call void @prong_nap(i32 200)
  br label %try
done:
  ret ptr %slot
}
