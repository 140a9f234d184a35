; The functions that posix.ll documents, on Windows.

%Bed = type { ptr, ptr }  ; an SRWLOCK and a CONDITION_VARIABLE

declare void @AcquireSRWLockExclusive(ptr)
declare i32 @CloseHandle(i64)
declare i64 @CreateThread(ptr, i64, ptr, ptr, i32, ptr)
declare i32 @GetCurrentThreadId()
declare i32 @QueryPerformanceCounter(ptr)
declare i32 @QueryPerformanceFrequency(ptr)
declare void @ReleaseSRWLockExclusive(ptr)
declare void @Sleep(i32)
declare i32 @SleepConditionVariableSRW(ptr, ptr, i32, i32)
declare i32 @SwitchToThread()
declare ptr @VirtualAlloc(ptr, i64, i32, i32)
declare i32 @VirtualFree(ptr, i64, i32)
declare void @WakeConditionVariable(ptr)
declare void @_aligned_free(ptr)
declare ptr @_aligned_malloc(i64, i64)
declare ptr @_errno()

define i64 @prong_now() nounwind {
  %count_at = alloca i64
  %rate_at = alloca i64
  call i32 @QueryPerformanceCounter(ptr %count_at)
  call i32 @QueryPerformanceFrequency(ptr %rate_at)
  %count = load i64, ptr %count_at
  %rate = load i64, ptr %rate_at
  %seconds = udiv i64 %count, %rate
  %ticks = urem i64 %count, %rate
  %whole = mul i64 %seconds, 1000000000
  %scaled = mul i64 %ticks, 1000000000
  %fraction = udiv i64 %scaled, %rate
  %total = add i64 %whole, %fraction
  ret i64 %total
}

; The shortest sleep may take 16 ms, so a short nap only offers the core to other threads.
define void @prong_nap(i32 %microseconds) nounwind {
  %milliseconds = udiv i32 %microseconds, 1000
  call void @Sleep(i32 %milliseconds)
  ret void
}

define void @prong_yield() nounwind {
  call i32 @SwitchToThread()
  ret void
}

define i64 @prong_thread() nounwind {
  %narrow = call i32 @GetCurrentThreadId()
  %thread = zext i32 %narrow to i64
  ret i64 %thread
}

define ptr @prong_errno() nounwind {
  %errno = call ptr @_errno()
  ret ptr %errno
}

define i1 @prong_start_thread(ptr %main, ptr %argument, i64 %stack_bytes) nounwind {
entry:
  ; 65536 is STACK_SIZE_PARAM_IS_A_RESERVATION.
  %thread = call i64 @CreateThread(ptr null, i64 %stack_bytes, ptr %main, ptr %argument, i32 65536, ptr null)
  %started = icmp ne i64 %thread, 0
  br i1 %started, label %detach, label %done
detach:
  call i32 @CloseHandle(i64 %thread)
  br label %done
done:
  ret i1 %started
}

; A new thread has the default ones.
define void @prong_reset_float_modes() nounwind {
  ret void
}

define void @prong_make_bed(ptr %bed) nounwind {
  store %Bed zeroinitializer, ptr %bed
  ret void
}

define void @prong_lock(ptr %bed) nounwind {
  call void @AcquireSRWLockExclusive(ptr %bed)
  ret void
}

define void @prong_unlock(ptr %bed) nounwind {
  call void @ReleaseSRWLockExclusive(ptr %bed)
  ret void
}

define void @prong_wait(ptr %bed) nounwind {
  %condition = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call i32 @SleepConditionVariableSRW(ptr %condition, ptr %bed, i32 -1, i32 0)
  ret void
}

define void @prong_signal(ptr %bed) nounwind {
  %condition = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call void @WakeConditionVariable(ptr %condition)
  ret void
}

define ptr @prong_new_block(i64 %bytes) nounwind {
  %block = call ptr @_aligned_malloc(i64 %bytes, i64 64)
  ret ptr %block
}

define void @prong_free_block(ptr %block) nounwind {
  call void @_aligned_free(ptr %block)
  ret void
}

; MEM_RESET would free no commit charge, which is what runs short here.
define void @prong_offer_pages(ptr %start, i64 %bytes) nounwind {
  ret void
}

define ptr @prong_reserve(i64 %bytes, i64 %usable) nounwind {
entry:
  %start = call ptr @VirtualAlloc(ptr null, i64 %bytes, i32 8192, i32 4)  ; MEM_RESERVE, PAGE_READWRITE
  %refused = icmp eq ptr %start, null
  br i1 %refused, label %fail, label %commit
commit:
  %committed = call ptr @VirtualAlloc(ptr %start, i64 %usable, i32 4096, i32 4)  ; MEM_COMMIT
  %is_usable = icmp ne ptr %committed, null
  br i1 %is_usable, label %done, label %undo
done:
  ret ptr %start
undo:
  call void @prong_unreserve(ptr %start)
  br label %fail
fail:
  ret ptr null
}

define void @prong_unreserve(ptr %start) nounwind {
  call i32 @VirtualFree(ptr %start, i64 0, i32 32768)  ; MEM_RELEASE
  ret void
}
