; The thread pool: runs the ranges of one parallel loop at a time. pool.py fills in the dollar names.
;
; A job is cut into one contiguous share for each thread, and each share into up to 16 pieces. A thread takes its own
; pieces from one end, then other threads' pieces from the other. The ends swap from job to job, so a sweep over large
; arrays begins with what the sweep before it left in the cache. An owner who has begun keeps its last piece: it will
; be there soon, and has that data nearer.
;
; Why it is sound. Taking a piece is one compare-and-swap on the share's word, which also says how many threads the
; job admits. A swap that succeeds is therefore a valid claim on the current job, however stale the thread's earlier
; reads were. A thread reads the job only after a claim, and the job cannot end before that piece is reported. So the
; caller waits for pieces and never for threads, and a worker that is late or never wakes costs only parallelism.

%Job = type {
  ptr,  ; 0 body
  ptr,  ; 1 env
  i64,  ; 2 iterations in a piece
  i64,  ; 3 how many pieces, the first ones, have one iteration more
  i32,  ; 4 the first failure, or 0
  i64   ; 5 the lowest piece that has failed, or all ones
}

; begun << 49 | backwards << 48 | threads << 32 | end << 16 | first: pieces [first, end) are free, and `begun` says that
; the owner has taken one. Padded to a pair of cache lines.
%Share = type { i64, [15 x i64] }

; Where a worker sleeps.
%Bed = type {
  [31 x i64],  ; 0 the system's lock and condition
  i64          ; 1 nonzero while the worker wants a signal; written under the lock
}

@job = internal global %Job zeroinitializer, align 128
@shares = internal global [$max_threads x %Share] zeroinitializer, align 128
@beds = internal global [$max_threads x %Bed] zeroinitializer, align 128
@notice = internal global i64 0, align 128      ; job number << 16 | threads: what idle workers watch
@unfinished = internal global i64 0, align 128  ; pieces not yet reported
@busy = internal global i32 0, align 128        ; its holder alone writes the job and the next two
@workers = internal global i64 0
@exhausted = internal global i1 false           ; the system refused a thread, so ask for no more

declare preserve_mostcc i32 @prong_attend(ptr, i64)
declare void @prong_lock(ptr)
declare void @prong_make_bed(ptr)
declare void @prong_nap(i32)
declare i64 @prong_now()
declare void @prong_reset_float_modes()
declare void @prong_signal(ptr)
declare i1 @prong_start_thread(ptr, ptr, i64)
declare void @prong_unlock(ptr)
declare void @prong_wait(ptr)
declare void @prong_yield()
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare void @llvm.aarch64.hint(i32)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.x86.sse2.pause()

; Run `i32 body(env, begin, end, worker)` over disjoint ranges that cover [0, count), none shorter than `grain` unless
; it is the only one. `worker` is below `threads`, is 0 on the caller, and names one thread for the whole call.
; Returns the first nonzero result, after which only earlier ranges begin. If the pool is busy, the caller runs alone.
; `frame` is that of the call, for `prong_attend`, which also gives a nonzero result. With `forwards`, each thread
; begins at the front of its share, so a range that would fail is reached even if later ones never end.
define i32 @prong_parallel(ptr %body, ptr %env, i64 %count, i64 %grain, i64 %threads, ptr %frame, i1 %forwards) nounwind {
entry:
  %empty = icmp sle i64 %count, 0
  br i1 %empty, label %nothing, label %size
nothing:
  ret i32 0
size:
  %least = call i64 @llvm.smax.i64(i64 %grain, i64 1)
  %grains = udiv i64 %count, %least
  %allowed = call i64 @llvm.smin.i64(i64 %threads, i64 $max_threads)
  %wanted = call i64 @llvm.smin.i64(i64 %allowed, i64 %grains)
  %small = icmp sle i64 %wanted, 1
  br i1 %small, label %alone, label %acquire
acquire:
  %was_busy = atomicrmw xchg ptr @busy, i32 1 acquire
  %taken = icmp ne i32 %was_busy, 0
  br i1 %taken, label %alone, label %together
alone:
  %own_status = tail call i32 %body(ptr %env, i64 0, i64 %count, i64 0)
  ret i32 %own_status
together:
  %team = call i64 @recruit(i64 %wanted)
  %grains_each = udiv i64 %grains, %team
  %pieces_each = call i64 @llvm.smin.i64(i64 %grains_each, i64 16)
  call void @publish(ptr %body, ptr %env, i64 %count, i64 %team, i64 %pieces_each, i1 %forwards)
  call void @take_part(i64 0, i64 %team)
  call void @await_pieces(ptr %frame)
  %status = load atomic i32, ptr getelementptr (%Job, ptr @job, i64 0, i32 4) monotonic, align 4
  store atomic i32 0, ptr @busy release, align 4
  ret i32 %status
}

; For the child of a fork, where the workers and any job in progress are gone. New workers make their beds afresh.
define void @prong_pool_forget() nounwind {
  %bytes = ptrtoint ptr getelementptr (%Share, ptr null, i64 $max_threads) to i64
  call void @llvm.memset.p0.i64(ptr @shares, i8 0, i64 %bytes, i1 false)
  store i64 0, ptr @notice
  store i64 0, ptr @unfinished  ; if a signal handler forked, this thread may be in the job
  store i64 0, ptr @workers
  store i1 false, ptr @exhausted
  store i32 0, ptr @busy
  ret void
}

; Start workers until there are `wanted` threads, the caller included. Returns how many of those exist.
define internal i64 @recruit(i64 %wanted) nounwind {
entry:
  br label %check
check:
  %workers = load i64, ptr @workers
  %present = add i64 %workers, 1
  %enough = icmp uge i64 %present, %wanted
  %exhausted = load i1, ptr @exhausted
  %stop = or i1 %enough, %exhausted
  br i1 %stop, label %done, label %start
start:
  %started = call i1 @start_worker(i64 %present)
  %refused = xor i1 %started, true
  %now = select i1 %started, i64 %present, i64 %workers
  store i64 %now, ptr @workers
  store i1 %refused, ptr @exhausted
  br label %check
done:
  %team = call i64 @llvm.smin.i64(i64 %present, i64 %wanted)
  ret i64 %team
}

define internal i1 @start_worker(i64 %worker) nounwind {
  %bed = getelementptr %Bed, ptr @beds, i64 %worker
  %asleep = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call void @prong_make_bed(ptr %bed)
  store i64 0, ptr %asleep
  %argument = inttoptr i64 %worker to ptr
  ; As much stack as a main thread has: some systems give other threads far less.
  %started = call i1 @prong_start_thread(ptr @worker_main, ptr %argument, i64 8388608)
  ret i1 %started
}

; Write the job, then the shares that make it claimable, then the notice that workers watch.
define internal void @publish(ptr %body, ptr %env, i64 %count, i64 %team, i64 %pieces_each, i1 %forwards) nounwind {
entry:
  %pieces = mul i64 %team, %pieces_each
  %length = udiv i64 %count, %pieces
  %longer = urem i64 %count, %pieces
  store ptr %body, ptr @job
  store ptr %env, ptr getelementptr (%Job, ptr @job, i64 0, i32 1)
  store i64 %length, ptr getelementptr (%Job, ptr @job, i64 0, i32 2)
  store i64 %longer, ptr getelementptr (%Job, ptr @job, i64 0, i32 3)
  store atomic i32 0, ptr getelementptr (%Job, ptr @job, i64 0, i32 4) monotonic, align 4
  store atomic i64 -1, ptr getelementptr (%Job, ptr @job, i64 0, i32 5) monotonic, align 8
  store atomic i64 %pieces, ptr @unfinished monotonic, align 8
  %old = load atomic i64, ptr @notice monotonic, align 8
  %alternates = select i1 %forwards, i64 0, i64 65536
  %parity = and i64 %old, %alternates
  %flags = or i64 %parity, %team
  %team_bits = shl i64 %flags, 32
  br label %deal
deal:
  %owner = phi i64 [ 0, %entry ], [ %next_owner, %deal ]
  %first = phi i64 [ 0, %entry ], [ %end, %deal ]
  %end = add i64 %first, %pieces_each
  %end_bits = shl i64 %end, 16
  %range = or i64 %end_bits, %first
  %word = or i64 %team_bits, %range
  %share = getelementptr %Share, ptr @shares, i64 %owner
  store atomic i64 %word, ptr %share release, align 8
  %next_owner = add i64 %owner, 1
  %more = icmp ult i64 %next_owner, %team
  br i1 %more, label %deal, label %announce
announce:
  %filled = or i64 %old, 65535
  %number = add i64 %filled, 1
  %notice = or i64 %number, %team
  store atomic i64 %notice, ptr @notice seq_cst, align 8
  ret void
}

; Wake up to four more workers, then empty every share, starting with this thread's own. Waking is a system call, so
; it spreads as a tree: thread w wakes 4w + 1 to 4w + 4.
define internal void @take_part(i64 %worker, i64 %team) nounwind {
entry:
  %base = shl i64 %worker, 2
  %first_child = add i64 %base, 1
  %past_children = add i64 %base, 5
  %end_child = call i64 @llvm.smin.i64(i64 %past_children, i64 %team)
  br label %children
children:
  %child = phi i64 [ %first_child, %entry ], [ %next_child, %wake ]
  %has_child = icmp ult i64 %child, %end_child
  br i1 %has_child, label %wake, label %work
wake:
  call void @wake(i64 %child)
  %next_child = add i64 %child, 1
  br label %children
work:
  %owner = phi i64 [ %worker, %children ], [ %next_owner, %work ]
  call void @empty_share(i64 %owner, i64 %worker)
  %following = add i64 %owner, 1
  %wraps = icmp eq i64 %following, %team
  %next_owner = select i1 %wraps, i64 0, i64 %following
  %around = icmp eq i64 %next_owner, %worker
  br i1 %around, label %done, label %work
done:
  ret void
}

; Claim and run pieces of `owner`'s share while it has any, then report them all at once.
define internal void @empty_share(i64 %owner, i64 %worker) nounwind {
entry:
  %share = getelementptr %Share, ptr @shares, i64 %owner
  %own = icmp eq i64 %owner, %worker
  br label %look
look:
  %finished = phi i64 [ 0, %entry ], [ %finished, %claim ], [ %one_more, %run ]
  %word = load atomic i64, ptr %share monotonic, align 8
  %first = and i64 %word, 65535
  %upper = lshr i64 %word, 16
  %end = and i64 %upper, 65535
  %flags = lshr i64 %word, 32
  %team = and i64 %flags, 65535
  %direction = and i64 %flags, 65536
  %backwards = icmp ne i64 %direction, 0
  %from_front = xor i1 %own, %backwards
  %step = select i1 %from_front, i64 1, i64 -65536
  %begun = icmp ugt i64 %flags, 131071
  %is_guest = xor i1 %own, true
  %reserves = and i1 %begun, %is_guest
  %reserved = zext i1 %reserves to i64
  %wanted = add i64 %first, %reserved
  %any = icmp ult i64 %wanted, %end
  %admitted = icmp ult i64 %worker, %team
  %open = and i1 %any, %admitted
  br i1 %open, label %claim, label %leave
claim:
  %is_owner = zext i1 %own to i64
  %mark = shl i64 %is_owner, 49
  %marked = or i64 %word, %mark
  %rest = add i64 %marked, %step
  %swap = cmpxchg weak ptr %share, i64 %word, i64 %rest acquire monotonic
  %won = extractvalue { i64, i1 } %swap, 1
  br i1 %won, label %run, label %look
run:
  %last = sub i64 %end, 1
  %piece = select i1 %from_front, i64 %first, i64 %last
  call void @run_piece(i64 %piece, i64 %worker)
  %one_more = add i64 %finished, 1
  br label %look
leave:
  %idle = icmp eq i64 %finished, 0
  br i1 %idle, label %done, label %report
report:
  atomicrmw sub ptr @unfinished, i64 %finished release
  br label %done
done:
  ret void
}

define internal void @run_piece(i64 %piece, i64 %worker) nounwind {
entry:
  %failure = getelementptr %Job, ptr @job, i64 0, i32 4
  %lowest = getelementptr %Job, ptr @job, i64 0, i32 5
  %failed_piece = load atomic i64, ptr %lowest monotonic, align 8
  %skip = icmp ult i64 %failed_piece, %piece
  br i1 %skip, label %done, label %run
run:
  %body = load ptr, ptr @job
  %env = load ptr, ptr getelementptr (%Job, ptr @job, i64 0, i32 1)
  %length = load i64, ptr getelementptr (%Job, ptr @job, i64 0, i32 2)
  %longer = load i64, ptr getelementptr (%Job, ptr @job, i64 0, i32 3)
  %even_begin = mul i64 %piece, %length
  %longer_before = call i64 @llvm.smin.i64(i64 %piece, i64 %longer)
  %begin = add i64 %even_begin, %longer_before
  %is_longer = icmp ult i64 %piece, %longer
  %extra = zext i1 %is_longer to i64
  %even_end = add i64 %begin, %length
  %end = add i64 %even_end, %extra
  %status = call i32 %body(ptr %env, i64 %begin, i64 %end, i64 %worker)
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %fail, label %done
fail:
  cmpxchg ptr %failure, i32 0, i32 %status monotonic monotonic
  atomicrmw umin ptr %lowest, i64 %piece monotonic
  br label %done
done:
  ret void
}

; The caller's wait for pieces that others took. After 2 ms a nap adds little to it, and frees the core.
define internal void @await_pieces(ptr %frame) nounwind {
entry:
  %since = call i64 @prong_now()
  br label %look
look:
  %unfinished = load atomic i64, ptr @unfinished acquire, align 8
  %all_done = icmp sle i64 %unfinished, 0
  br i1 %all_done, label %done, label %spin
spin:
  %waited = call i64 @spin(i64 %since)
  %long = icmp sgt i64 %waited, 2000000
  br i1 %long, label %nap, label %look
nap:
  call void @prong_nap(i32 50)
  %status = call preserve_mostcc i32 @prong_attend(ptr %frame, i64 0)
  cmpxchg ptr getelementptr (%Job, ptr @job, i64 0, i32 4), i32 0, i32 %status monotonic monotonic
  br label %look
done:
  ret void
}

; A worker's life: take part in each job that admits it, and sleep after 100 us without one.
define internal ptr @worker_main(ptr %argument) nounwind {
entry:
  %worker = ptrtoint ptr %argument to i64
  call void @prong_reset_float_modes()
  br label %idle
idle:
  %seen = phi i64 [ 0, %entry ], [ %notice, %work ], [ %notice, %sleep ]
  %since = call i64 @prong_now()
  br label %look
look:
  %notice = load atomic i64, ptr @notice acquire, align 8
  %team = and i64 %notice, 65535
  %new = icmp ne i64 %notice, %seen
  %admitted = icmp ult i64 %worker, %team
  %called = and i1 %new, %admitted
  br i1 %called, label %work, label %spin
work:
  call void @take_part(i64 %worker, i64 %team)
  br label %idle
spin:
  %waited = call i64 @spin(i64 %since)
  %long = icmp sgt i64 %waited, 100000
  br i1 %long, label %sleep, label %look
sleep:
  call void @sleep_unless_changed(i64 %worker, i64 %notice)
  br label %idle
}

; The worker writes `asleep` and then reads the notice; a waker has the notice and then reads `asleep`. With
; sequential consistency at least one of them sees the other's write.
define internal void @sleep_unless_changed(i64 %worker, i64 %seen) nounwind {
entry:
  %bed = getelementptr %Bed, ptr @beds, i64 %worker
  %asleep = getelementptr %Bed, ptr %bed, i64 0, i32 1
  call void @prong_lock(ptr %bed)
  store atomic i64 1, ptr %asleep seq_cst, align 8
  %notice = load atomic i64, ptr @notice seq_cst, align 8
  %same = icmp eq i64 %notice, %seen
  br i1 %same, label %wait, label %rise
wait:
  ; A spurious return only makes the worker spin again.
  call void @prong_wait(ptr %bed)
  br label %rise
rise:
  store atomic i64 0, ptr %asleep monotonic, align 8
  call void @prong_unlock(ptr %bed)
  ret void
}

; Wake a worker if it sleeps. It holds its lock only for a moment, and to give up on it would lose it for the whole job.
define internal void @wake(i64 %worker) nounwind {
entry:
  %bed = getelementptr %Bed, ptr @beds, i64 %worker
  %asleep = getelementptr %Bed, ptr %bed, i64 0, i32 1
  %state = load atomic i64, ptr %asleep seq_cst, align 8
  %awake = icmp eq i64 %state, 0
  br i1 %awake, label %done, label %signal
signal:
  call void @prong_lock(ptr %bed)
  store atomic i64 0, ptr %asleep monotonic, align 8
  call void @prong_unlock(ptr %bed)
  call void @prong_signal(ptr %bed)
  br label %done
done:
  ret void
}

; One turn of a busy wait that began at `since`; returns its length so far. After 10 us each turn offers the core to
; other threads, since the awaited one may need it.
define internal i64 @spin(i64 %since) nounwind {
entry:
  $spin_hint
  %now = call i64 @prong_now()
  %waited = sub i64 %now, %since
  %long = icmp sgt i64 %waited, 10000
  br i1 %long, label %yield, label %done
yield:
  call void @prong_yield()
  br label %done
done:
  ret i64 %waited
}
