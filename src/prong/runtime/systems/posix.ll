; What native code needs of the operating system, on Linux and macOS. target/systems fills in the dollar names.
; windows.ll has the same functions.

; Where a thread sleeps. The fields are larger than any libc's pthread_mutex_t and pthread_cond_t.
%Bed = type { [16 x i64], [15 x i64] }

$declarations
declare ptr @$errno()
declare i32 @clock_gettime(i32, ptr)
declare i32 @fesetenv(ptr)
declare void @free(ptr)
declare i32 @madvise(ptr, i64, i32)
declare ptr @malloc(i64)
declare i32 @posix_memalign(ptr, i64, i64)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_cond_init(ptr, ptr)
declare i32 @pthread_cond_signal(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_detach(i64)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i64 @pthread_self()
declare i32 @pthread_sigmask(i32, ptr, ptr)
declare i32 @sched_yield()
declare i32 @sigfillset(ptr)
declare i32 @usleep(i32)

; In nanoseconds, from a clock that is never set back.
define i64 @prong_now() nounwind {
  %time = alloca { i64, i64 }
  call i32 @clock_gettime(i32 $clock, ptr %time)
  %fraction_at = getelementptr { i64, i64 }, ptr %time, i64 0, i32 1
  %seconds = load i64, ptr %time
  %fraction = load i64, ptr %fraction_at
  %whole = mul i64 %seconds, 1000000000
  %total = add i64 %whole, %fraction
  ret i64 %total
}

define void @prong_nap(i32 %microseconds) nounwind {
  call i32 @usleep(i32 %microseconds)
  ret void
}

define void @prong_yield() nounwind {
  call i32 @sched_yield()
  ret void
}

; As `threading.get_ident`.
define i64 @prong_thread() nounwind {
  %thread = tail call i64 @pthread_self()
  ret i64 %thread
}

define ptr @prong_errno() nounwind {
  %errno = tail call ptr @$errno()
  ret ptr %errno
}

; Start a thread that nobody joins, and say whether it started. A thread inherits its creator's mask, so the new one
; never has a moment in which it can take Python's signals.
define i1 @prong_start_thread(ptr %main, ptr %argument, i64 %stack_bytes) nounwind {
entry:
  %thread_at = alloca i64
  %attributes = alloca [16 x i64], align 16
  %all_signals = alloca [16 x i64], align 16
  %old_signals = alloca [16 x i64], align 16
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 %stack_bytes)
  call i32 @sigfillset(ptr %all_signals)
  call i32 @pthread_sigmask(i32 $set_mask, ptr %all_signals, ptr %old_signals)
  %error = call i32 @pthread_create(ptr %thread_at, ptr %attributes, ptr %main, ptr %argument)
  call i32 @pthread_sigmask(i32 $set_mask, ptr %old_signals, ptr null)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %started = icmp eq i32 %error, 0
  br i1 %started, label %detach, label %done
detach:
  %thread = load i64, ptr %thread_at
  call i32 @pthread_detach(i64 %thread)
  br label %done
done:
  ret i1 %started
}

; A thread inherits its creator's rounding and flush-to-zero modes, which would outlast the creator's use of them.
define void @prong_reset_float_modes() nounwind {
  call i32 @fesetenv(ptr $default_environment)
  ret void
}

define void @prong_make_bed(ptr %bed) nounwind {
  %condition = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call i32 @pthread_mutex_init(ptr %bed, ptr null)
  call i32 @pthread_cond_init(ptr %condition, ptr null)
  ret void
}

define void @prong_lock(ptr %bed) nounwind {
  call i32 @pthread_mutex_lock(ptr %bed)
  ret void
}

define void @prong_unlock(ptr %bed) nounwind {
  call i32 @pthread_mutex_unlock(ptr %bed)
  ret void
}

; Give up the lock until `prong_signal`, or for less time.
define void @prong_wait(ptr %bed) nounwind {
  %condition = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call i32 @pthread_cond_wait(ptr %condition, ptr %bed)
  ret void
}

define void @prong_signal(ptr %bed) nounwind {
  %condition = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call i32 @pthread_cond_signal(ptr %condition)
  ret void
}

; A block that starts a cache line, or null. Huge pages save a large one page faults and TLB misses.
define ptr @prong_new_block(i64 %bytes) nounwind {
entry:
  %out = alloca ptr
  %error = call i32 @posix_memalign(ptr %out, i64 64, i64 %bytes)
  %failed = icmp ne i32 %error, 0
  br i1 %failed, label %fail, label %measure
measure:
  %block = load ptr, ptr %out
  %large = icmp uge i64 %bytes, 4194304
  br i1 %large, label %advise, label %done
advise:
  call void @advise(ptr %block, i64 %bytes, i64 $page_bytes, i32 $huge_pages)
  br label %done
done:
  ret ptr %block
fail:
  ret ptr null
}

define void @prong_free_block(ptr %block) nounwind {
  tail call void @free(ptr %block)
  ret void
}

; Let the system take these pages if it runs short. Advice on part of a huge page would split it.
define void @prong_offer_pages(ptr %start, i64 %bytes) nounwind {
  call void @advise(ptr %start, i64 %bytes, i64 2097152, i32 $lazy_free)
  ret void
}

; On the whole pages of this size in the range. It may be refused.
define internal void @advise(ptr %start, i64 %bytes, i64 %page, i32 %advice) nounwind {
  %address = ptrtoint ptr %start to i64
  %back = sub i64 0, %address
  %skipped = urem i64 %back, %page
  %rest = sub i64 %bytes, %skipped
  %beyond = urem i64 %rest, %page
  %length = sub i64 %rest, %beyond
  %first = getelementptr i8, ptr %start, i64 %skipped
  call i32 @madvise(ptr %first, i64 %length, i32 %advice)
  ret void
}

; A range of which little will be touched, or null. Beyond `usable` bytes, it may need `System.commit`.
define ptr @prong_reserve(i64 %bytes, i64 %usable) nounwind {
  %start = tail call ptr @malloc(i64 %bytes)
  ret ptr %start
}

define void @prong_unreserve(ptr %start) nounwind {
  tail call void @free(ptr %start)
  ret void
}
