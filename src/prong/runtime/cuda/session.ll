; The entry points through which compiled code uses the GPU. They run without the GIL, on a thread where
; `prong_cuda_run` has made the context current. One thread uses a session at a time, so nothing is locked.
;
; Those that return i32 give the session's status: nonzero once a driver call has failed, an allocation has been
; refused or a kernel has reported a failed check. After a failed driver call they queue nothing more. After the other
; two they still do, so that the caller can fetch what had been computed.

; `_State` in session.py has the same fields.
%Session = type {
  ptr,        ;  0 the arena
  ptr,        ;  1 the failure flag
  ptr,        ;  2 the failure record, as the device sees it
  ptr,        ;  3 the same, as the host sees it
  i64,        ;  4 the code of the first call that failed, or 0
  ptr,        ;  5 that call: the address of its variable below
  i64,        ;  6 the size of an allocation that was refused, or 0
  ptr,        ;  7 the kernels
  i64,        ;  8 how many there are
  i64,        ;  9 whether cuBLAS may be used
  i64,        ; 10 a bit for each stream that the host has not waited for since it was given work
  ptr,        ; 11 the events, from malloc; null for those never recorded
  i64,        ; 12 how many there is room for
  %Heap,      ; 13 the device heap
  [4 x ptr],  ; 14 the streams
  [4 x ptr],  ; 15 an event for each, for joining them
  [4 x ptr],  ; 16 a cuBLAS handle for each, or null
  ptr,        ; 17 the kernels' batch (graphs.ll), or null
  i64,        ; 18 how many launches wait in it
  ptr,        ; 19 the context
  ptr,        ; 20 another library's stream, which `prong_cuda_run` follows, or null
  i64,        ; 21 a bit for each stream that has yet to follow such a stream
  ptr         ; 22 pinned memory for transfers, or null
}

%Shape = type { ptr, [7 x i32] }  ; of a launch: the kernel, its grid, its block and its dynamic shared memory

; session.py fills these in when it has a driver, so that code can be linked on a machine that has none.
@to.cuCtxPopCurrent_v2 = global ptr null
@to.cuCtxPushCurrent_v2 = global ptr null
@to.cuEventCreate = global ptr null
@to.cuEventRecord = global ptr null
@to.cuEventSynchronize = global ptr null
@to.cuLaunchKernel = global ptr null
@to.cuMemAlloc_v2 = global ptr null
@to.cuMemFree_v2 = global ptr null
@to.cuMemHostAlloc = global ptr null
@to.cuMemcpyDtoDAsync_v2 = global ptr null
@to.cuMemcpyDtoHAsync_v2 = global ptr null
@to.cuMemcpyHtoDAsync_v2 = global ptr null
@to.cuMemsetD2D8Async = global ptr null
@to.cuMemsetD8Async = global ptr null
@to.cuPointerGetAttribute = global ptr null
@to.cuStreamSynchronize = global ptr null
@to.cuStreamWaitEvent = global ptr null
@to.cublasCreate_v2 = global ptr null
@to.cublasDgemm_v2_64 = global ptr null
@to.cublasSetStream_v2 = global ptr null
@to.cublasSgemm_v2_64 = global ptr null
; Stands for the call when compiled code names a stream, an event or a kernel that cannot exist.
@misuse = global ptr null

@float_one = internal constant float 1.0
@double_one = internal constant double 1.0
@zero = internal constant double 0.0

declare void @free(ptr)
declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare i64 @llvm.umin.i64(i64, i64)

; ---- A whole call

; Run `body` in the context, after the producer's work, and wait for all that it queues. Nonzero if anything failed.
define i32 @prong_cuda_run(ptr %s, ptr %body, ptr %frame) nounwind {
entry:
  %popped = alloca ptr
  %context_at = getelementptr %Session, ptr %s, i64 0, i32 19
  %context = load ptr, ptr %context_at
  %push = load ptr, ptr @to.cuCtxPushCurrent_v2
  %push_code = call i32 %push(ptr %context)
  %pushed = call i1 @succeeded(ptr %s, i32 %push_code, ptr @to.cuCtxPushCurrent_v2)
  br i1 %pushed, label %look, label %fail
look:
  %producer_at = getelementptr %Session, ptr %s, i64 0, i32 20
  %producer = load ptr, ptr %producer_at
  %alone = icmp eq ptr %producer, null
  br i1 %alone, label %run, label %follow
follow:
  call i32 @prong_cuda_follow(ptr %s, ptr %producer)
  br label %run
run:
  %own = call i32 %body(ptr %frame)
  %waited = call i32 @prong_cuda_synchronize(ptr %s, i64 -1)
  %pop = load ptr, ptr @to.cuCtxPopCurrent_v2
  call i32 %pop(ptr %popped)
  %status = or i32 %own, %waited
  ret i32 %status
fail:
  ret i32 1
}

; ---- Kernels and copies

define i32 @prong_cuda_launch(ptr %s, i64 %kernel, i64 %stream, i64 %grid_x, i64 %grid_y, i64 %block_x, i64 %block_y,
                              ptr %words, i64 %count) nounwind {
entry:
  %size = alloca i64
  %extra = alloca [5 x ptr]
  %shape = alloca %Shape
  %wanted = call i1 @describe(ptr %s, ptr %shape, i64 %kernel, i64 %grid_x, i64 %grid_y, i64 %block_x, i64 %block_y)
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %wanted)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %launch
launch:
  ; The parameters go as one buffer, which the driver copies before it returns:
  ; CU_LAUNCH_PARAM_BUFFER_POINTER, words, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END.
  %bytes = shl i64 %count, 3
  store i64 %bytes, ptr %size
  %with_words = insertvalue [5 x ptr] [ptr inttoptr (i64 1 to ptr), ptr null, ptr inttoptr (i64 2 to ptr), ptr null,
                                       ptr null], ptr %words, 1
  %with_size = insertvalue [5 x ptr] %with_words, ptr %size, 3
  store [5 x ptr] %with_size, ptr %extra
  %bare = icmp eq i64 %count, 0
  %options = select i1 %bare, ptr null, ptr %extra
  call void @start(ptr %s, ptr %shape, ptr %queue, ptr null, ptr %options)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

; Fill in a `%Shape`. Gives whether there is anything to launch.
define internal i1 @describe(ptr %s, ptr %shape, i64 %kernel, i64 %grid_x, i64 %grid_y, i64 %block_x,
                             i64 %block_y) nounwind {
entry:
  %kernel_count_at = getelementptr %Session, ptr %s, i64 0, i32 8
  %kernel_count = load i64, ptr %kernel_count_at
  %known = call i1 @require_below(ptr %s, i64 %kernel, i64 %kernel_count)
  %wide = icmp sgt i64 %grid_x, 0
  %high = icmp sgt i64 %grid_y, 0
  %has_blocks = and i1 %wide, %high
  %wanted = and i1 %known, %has_blocks
  br i1 %wanted, label %fill, label %done
fill:
  %kernels_at = getelementptr %Session, ptr %s, i64 0, i32 7
  %kernels = load ptr, ptr %kernels_at
  %function_at = getelementptr ptr, ptr %kernels, i64 %kernel
  %function = load ptr, ptr %function_at
  %gx = call i32 @saturated(i64 %grid_x)
  %gy = call i32 @saturated(i64 %grid_y)
  %bx = call i32 @saturated(i64 %block_x)
  %by = call i32 @saturated(i64 %block_y)
  %with_function = insertvalue %Shape { ptr null, [7 x i32] [i32 0, i32 0, i32 1, i32 0, i32 0, i32 1, i32 0] },
                               ptr %function, 0
  %with_gx = insertvalue %Shape %with_function, i32 %gx, 1, 0
  %with_gy = insertvalue %Shape %with_gx, i32 %gy, 1, 1
  %with_bx = insertvalue %Shape %with_gy, i32 %bx, 1, 3
  %with_by = insertvalue %Shape %with_bx, i32 %by, 1, 4
  store %Shape %with_by, ptr %shape
  br label %done
done:
  ret i1 %wanted
}

define internal void @start(ptr %s, ptr %shape_at, ptr %queue, ptr %pointers, ptr %options) nounwind {
  %shape = load %Shape, ptr %shape_at
  %function = extractvalue %Shape %shape, 0
  %gx = extractvalue %Shape %shape, 1, 0
  %gy = extractvalue %Shape %shape, 1, 1
  %bx = extractvalue %Shape %shape, 1, 3
  %by = extractvalue %Shape %shape, 1, 4
  %call = load ptr, ptr @to.cuLaunchKernel
  %code = call i32 %call(ptr %function, i32 %gx, i32 %gy, i32 1, i32 %bx, i32 %by, i32 1, i32 0, ptr %queue,
                         ptr %pointers, ptr %options)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuLaunchKernel)
  ret void
}

; The host's bytes must stay as they are until the host has waited for the copy.
define i32 @prong_cuda_upload(ptr %s, i64 %stream, ptr %device, ptr %host, i64 %bytes) nounwind {
  %status = call i32 @transfer(ptr %s, i64 %stream, ptr %device, ptr %host, i64 %bytes, ptr @to.cuMemcpyHtoDAsync_v2)
  ret i32 %status
}

define i32 @prong_cuda_download(ptr %s, i64 %stream, ptr %host, ptr %device, i64 %bytes) nounwind {
  %status = call i32 @transfer(ptr %s, i64 %stream, ptr %host, ptr %device, i64 %bytes, ptr @to.cuMemcpyDtoHAsync_v2)
  ret i32 %status
}

; The session's pinned memory, through which to copy from or to `host`. Null if that is pinned already, as the driver
; then knows its address, or if there is none to be had.
define ptr @prong_cuda_pinned(ptr %s, ptr %host) nounwind {
entry:
  %ordinal = alloca i32
  %ask = load ptr, ptr @to.cuPointerGetAttribute
  %answer = call i32 %ask(ptr %ordinal, i32 $device_ordinal, ptr %host)
  %is_known = icmp eq i32 %answer, 0
  br i1 %is_known, label %needless, label %look
needless:
  ret ptr null
look:
  %slot = getelementptr %Session, ptr %s, i64 0, i32 22
  %existing = load ptr, ptr %slot
  %absent = icmp eq ptr %existing, null
  br i1 %absent, label %allocate, label %found
found:
  ret ptr %existing
allocate:
  %call = load ptr, ptr @to.cuMemHostAlloc
  %code = call i32 %call(ptr %slot, i64 $pinned_bytes, i32 0)
  %fine = icmp eq i32 %code, 0
  %given = load ptr, ptr %slot
  %pinned = select i1 %fine, ptr %given, ptr null
  store ptr %pinned, ptr %slot
  ret ptr %pinned
}

; The two ranges must not overlap.
define i32 @prong_cuda_copy(ptr %s, i64 %stream, ptr %to, ptr %from, i64 %bytes) nounwind {
  %status = call i32 @transfer(ptr %s, i64 %stream, ptr %to, ptr %from, i64 %bytes, ptr @to.cuMemcpyDtoDAsync_v2)
  ret i32 %status
}

define internal i32 @transfer(ptr %s, i64 %stream, ptr %to, ptr %from, i64 %bytes, ptr %variable) nounwind {
entry:
  %wanted = icmp sgt i64 %bytes, 0
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %wanted)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %copy
copy:
  %call = load ptr, ptr %variable
  %code = call i32 %call(ptr %to, ptr %from, i64 %bytes, ptr %queue)
  call i1 @succeeded(ptr %s, i32 %code, ptr %variable)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

define i32 @prong_cuda_zero(ptr %s, i64 %stream, ptr %device, i64 %bytes) nounwind {
entry:
  %wanted = icmp sgt i64 %bytes, 0
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %wanted)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %fill
fill:
  %call = load ptr, ptr @to.cuMemsetD8Async
  %code = call i32 %call(ptr %device, i8 zeroext 0, i64 %bytes, ptr %queue)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuMemsetD8Async)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

; ---- Events and waiting
;
; An event that was last recorded in an earlier call is complete, since every call ends by waiting for all its work.

define i32 @prong_cuda_record(ptr %s, i64 %stream, i64 %event) nounwind {
entry:
  %sane = call i1 @require_below(ptr %s, i64 %event, i64 16777216)
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 true)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %find
find:
  %slot = call ptr @event_slot(ptr %s, i64 %event)
  %no_room = icmp eq ptr %slot, null
  br i1 %no_room, label %done, label %record
record:
  call ptr @record_into(ptr %s, ptr %slot, ptr %queue)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

define i32 @prong_cuda_wait(ptr %s, i64 %stream, i64 %event) nounwind {
  %handle = call ptr @recorded(ptr %s, i64 %event)
  call void @make_wait(ptr %s, i64 %stream, ptr %handle)
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

define i32 @prong_cuda_await(ptr %s, i64 %event) nounwind {
entry:
  call i32 @prong_cuda_flush(ptr %s)
  %handle = call ptr @recorded(ptr %s, i64 %event)
  %never = icmp eq ptr %handle, null
  br i1 %never, label %done, label %wait
wait:
  %call = load ptr, ptr @to.cuEventSynchronize
  %code = call i32 %call(ptr %handle)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuEventSynchronize)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

; Wait for one stream, or for all if `stream` is -1. Either works after a failure too.
define i32 @prong_cuda_synchronize(ptr %s, i64 %stream) nounwind {
entry:
  call i32 @prong_cuda_flush(ptr %s)
  %all = icmp eq i64 %stream, -1
  br i1 %all, label %every, label %check
check:
  %exists = call i1 @require_below(ptr %s, i64 %stream, i64 4)
  br i1 %exists, label %one, label %done
one:
  call void @drain(ptr %s, i64 %stream)
  br label %done
every:
  ; Joining the others to stream 0 blocks the host once, and favours no order among them.
  call void @join(ptr %s, i64 1)
  call void @join(ptr %s, i64 2)
  call void @join(ptr %s, i64 3)
  call void @drain(ptr %s, i64 0)
  %broken = call i1 @is_broken(ptr %s)
  br i1 %broken, label %singly, label %idle
singly:
  call void @drain(ptr %s, i64 1)
  call void @drain(ptr %s, i64 2)
  call void @drain(ptr %s, i64 3)
  br label %idle
idle:
  %busy_at = getelementptr %Session, ptr %s, i64 0, i32 10
  store i64 0, ptr %busy_at
  %behind_at = getelementptr %Session, ptr %s, i64 0, i32 21
  store i64 0, ptr %behind_at
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

; Make every stream wait for what `foreign`, another library's stream, has been given so far. Most calls use only
; stream 0, so the others wait when they are first claimed, or when the event is needed for a second producer.
define i32 @prong_cuda_follow(ptr %s, ptr %foreign) nounwind {
  %behind_at = getelementptr %Session, ptr %s, i64 0, i32 21
  %behind = load i64, ptr %behind_at
  %is_second = icmp ne i64 %behind, 0
  call ptr @claim(ptr %s, i64 1, i1 %is_second)
  call ptr @claim(ptr %s, i64 2, i1 %is_second)
  call ptr @claim(ptr %s, i64 3, i1 %is_second)
  %slot = getelementptr %Session, ptr %s, i64 0, i32 15, i64 0
  %handle = call ptr @record_into(ptr %s, ptr %slot, ptr %foreign)
  call void @make_wait(ptr %s, i64 0, ptr %handle)
  store i64 14, ptr %behind_at
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

define internal void @join(ptr %s, i64 %stream) nounwind {
entry:
  %busy = call i1 @is_busy(ptr %s, i64 %stream)
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %busy)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %link
link:
  %slot = getelementptr %Session, ptr %s, i64 0, i32 15, i64 %stream
  %handle = call ptr @record_into(ptr %s, ptr %slot, ptr %queue)
  call void @make_wait(ptr %s, i64 0, ptr %handle)
  br label %done
done:
  ret void
}

define internal void @drain(ptr %s, i64 %stream) nounwind {
entry:
  %busy = call i1 @is_busy(ptr %s, i64 %stream)
  br i1 %busy, label %wait, label %done
wait:
  %queue_at = getelementptr %Session, ptr %s, i64 0, i32 14, i64 %stream
  %queue = load ptr, ptr %queue_at
  %call = load ptr, ptr @to.cuStreamSynchronize
  %code = call i32 %call(ptr %queue)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuStreamSynchronize)
  %busy_at = getelementptr %Session, ptr %s, i64 0, i32 10
  %before = load i64, ptr %busy_at
  %bit = shl i64 1, %stream
  %after = xor i64 %before, %bit
  store i64 %after, ptr %busy_at
  br label %done
done:
  ret void
}

; Make a stream wait for the event `handle`, unless that is null.
define internal void @make_wait(ptr %s, i64 %stream, ptr %handle) nounwind {
entry:
  %wanted = icmp ne ptr %handle, null
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %wanted)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %wait
wait:
  %call = load ptr, ptr @to.cuStreamWaitEvent
  %code = call i32 %call(ptr %queue, ptr %handle, i32 0)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuStreamWaitEvent)
  br label %done
done:
  ret void
}

; Record the event at `slot`, making it if need be. Gives the event, or null if it could not be made.
define internal ptr @record_into(ptr %s, ptr %slot, ptr %queue) nounwind {
entry:
  %existing = load ptr, ptr %slot
  %absent = icmp eq ptr %existing, null
  br i1 %absent, label %create, label %record
create:
  %create_call = load ptr, ptr @to.cuEventCreate
  %create_code = call i32 %create_call(ptr %slot, i32 $event_flags)
  %created = call i1 @made(ptr %s, i32 %create_code, ptr @to.cuEventCreate, ptr %slot)
  br i1 %created, label %record, label %fail
record:
  %handle = load ptr, ptr %slot
  %call = load ptr, ptr @to.cuEventRecord
  %code = call i32 %call(ptr %handle, ptr %queue)
  call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuEventRecord)
  ret ptr %handle
fail:
  ret ptr null
}

; The event of this number, or null if it was never recorded.
define internal ptr @recorded(ptr %s, i64 %event) nounwind {
entry:
  %room_at = getelementptr %Session, ptr %s, i64 0, i32 12
  %room = load i64, ptr %room_at
  %inside = icmp ult i64 %event, %room
  br i1 %inside, label %look, label %never
look:
  %events_at = getelementptr %Session, ptr %s, i64 0, i32 11
  %events = load ptr, ptr %events_at
  %slot = getelementptr ptr, ptr %events, i64 %event
  %handle = load ptr, ptr %slot
  ret ptr %handle
never:
  ret ptr null
}

; Where the event of this number is kept, or null if the table cannot grow.
define internal ptr @event_slot(ptr %s, i64 %event) nounwind {
entry:
  %events_at = getelementptr %Session, ptr %s, i64 0, i32 11
  %room_at = getelementptr %Session, ptr %s, i64 0, i32 12
  %events = load ptr, ptr %events_at
  %room = load i64, ptr %room_at
  %inside = icmp ult i64 %event, %room
  br i1 %inside, label %found, label %grow
grow:
  %twice = shl i64 %event, 1
  %new_room = add i64 %twice, 16
  %new_bytes = shl i64 %new_room, 3
  %grown = call ptr @realloc(ptr %events, i64 %new_bytes)
  %refused = icmp eq ptr %grown, null
  br i1 %refused, label %fail, label %clear
clear:
  %added = getelementptr ptr, ptr %grown, i64 %room
  %added_count = sub i64 %new_room, %room
  %added_bytes = shl i64 %added_count, 3
  call void @llvm.memset.p0.i64(ptr %added, i8 0, i64 %added_bytes, i1 false)
  store ptr %grown, ptr %events_at
  store i64 %new_room, ptr %room_at
  br label %found
found:
  %table = phi ptr [ %events, %entry ], [ %grown, %clear ]
  %slot = getelementptr ptr, ptr %table, i64 %event
  ret ptr %slot
fail:
  call i1 @succeeded(ptr %s, i32 $out_of_memory, ptr @to.cuEventCreate)
  ret ptr null
}

; ---- Matrix products

define i32 @prong_cuda_has_blas(ptr %s) nounwind {
  %has_at = getelementptr %Session, ptr %s, i64 0, i32 9
  %has = load i64, ptr %has_at
  %narrow = trunc i64 %has to i32
  ret i32 %narrow
}

; Row-major c = a @ b, where c is m by n. A transposed operand is stored as its transpose: `a` as k rows of m.
; Leading dimensions count elements, and that of a single row is ignored.
define i32 @prong_cuda_gemm(ptr %s, i64 %stream, i64 %is_f64, ptr %c, ptr %a, ptr %b, i64 %m, i64 %n, i64 %k,
                            i64 %ldc, i64 %lda, i64 %ldb, i64 %a_transposed, i64 %b_transposed) nounwind {
entry:
  %has_at = getelementptr %Session, ptr %s, i64 0, i32 9
  %has = load i64, ptr %has_at
  call i1 @require_below(ptr %s, i64 0, i64 %has)
  %high = icmp sgt i64 %m, 0
  %wide = icmp sgt i64 %n, 0
  %wanted = and i1 %high, %wide
  %queue = call ptr @begin(ptr %s, i64 %stream, i1 %wanted)
  %skip = icmp eq ptr %queue, null
  br i1 %skip, label %done, label %choose
choose:
  %double = icmp ne i64 %is_f64, 0
  %c_leading = call i64 @leading(i64 %ldc, i64 %m, i64 %n, i1 false)
  %deep = icmp sgt i64 %k, 0
  br i1 %deep, label %prepare, label %clear
clear:
  %item = select i1 %double, i64 8, i64 4
  %pitch = mul i64 %c_leading, %item
  %width = mul i64 %n, %item
  %clear_call = load ptr, ptr @to.cuMemsetD2D8Async
  %clear_code = call i32 %clear_call(ptr %c, i64 %pitch, i8 zeroext 0, i64 %width, i64 %m, ptr %queue)
  call i1 @succeeded(ptr %s, i32 %clear_code, ptr @to.cuMemsetD2D8Async)
  br label %done
prepare:
  %handle = call ptr @blas_handle(ptr %s, i64 %stream, ptr %queue)
  %no_handle = icmp eq ptr %handle, null
  br i1 %no_handle, label %done, label %multiply
multiply:
  ; cuBLAS is column-major, so it is asked for the transpose of c, which is b' @ a'.
  %a_flipped = icmp ne i64 %a_transposed, 0
  %b_flipped = icmp ne i64 %b_transposed, 0
  %a_operation = zext i1 %a_flipped to i32
  %b_operation = zext i1 %b_flipped to i32
  %a_leading = call i64 @leading(i64 %lda, i64 %m, i64 %k, i1 %a_flipped)
  %b_leading = call i64 @leading(i64 %ldb, i64 %k, i64 %n, i1 %b_flipped)
  %one = select i1 %double, ptr @double_one, ptr @float_one
  %variable = select i1 %double, ptr @to.cublasDgemm_v2_64, ptr @to.cublasSgemm_v2_64
  %call = load ptr, ptr %variable
  %code = call i32 %call(ptr %handle, i32 %b_operation, i32 %a_operation, i64 %n, i64 %m, i64 %k, ptr %one,
                         ptr %b, i64 %b_leading, ptr %a, i64 %a_leading, ptr @zero, ptr %c, i64 %c_leading)
  call i1 @succeeded(ptr %s, i32 %code, ptr %variable)
  br label %done
done:
  %status = call i32 @status(ptr %s)
  ret i32 %status
}

; cuBLAS wants a leading dimension to cover a stored row even if there is only one.
define internal i64 @leading(i64 %given, i64 %rows, i64 %columns, i1 %transposed) nounwind {
  %stored_rows = select i1 %transposed, i64 %columns, i64 %rows
  %stored_columns = select i1 %transposed, i64 %rows, i64 %columns
  %single = icmp eq i64 %stored_rows, 1
  %leading = select i1 %single, i64 %stored_columns, i64 %given
  ret i64 %leading
}

; A stream's own handle, or null. Streams that shared one would share its workspace, and results could then vary.
; A new handle uses neither TF32 nor atomics.
define internal ptr @blas_handle(ptr %s, i64 %stream, ptr %queue) nounwind {
entry:
  %slot = getelementptr %Session, ptr %s, i64 0, i32 16, i64 %stream
  %existing = load ptr, ptr %slot
  %absent = icmp eq ptr %existing, null
  br i1 %absent, label %create, label %found
found:
  ret ptr %existing
create:
  %create_call = load ptr, ptr @to.cublasCreate_v2
  %create_code = call i32 %create_call(ptr %slot)
  %created = call i1 @succeeded(ptr %s, i32 %create_code, ptr @to.cublasCreate_v2)
  br i1 %created, label %bind, label %fail
bind:
  %handle = load ptr, ptr %slot
  %bind_call = load ptr, ptr @to.cublasSetStream_v2
  %bind_code = call i32 %bind_call(ptr %handle, ptr %queue)
  %bound = call i1 @succeeded(ptr %s, i32 %bind_code, ptr @to.cublasSetStream_v2)
  br i1 %bound, label %made, label %fail
made:
  ret ptr %handle
fail:
  store ptr null, ptr %slot
  ret ptr null
}

; ---- Status

; The stream to queue work on, now marked busy; or null if the work is not `wanted` or a call has failed.
define internal ptr @begin(ptr %s, i64 %stream, i1 %wanted) nounwind {
  call i32 @prong_cuda_flush(ptr %s)
  %queue = call ptr @claim(ptr %s, i64 %stream, i1 %wanted)
  ret ptr %queue
}

; The same, for the deferred launches themselves.
define internal ptr @claim(ptr %s, i64 %stream, i1 %wanted) nounwind {
entry:
  call i1 @require_below(ptr %s, i64 %stream, i64 4)
  %broken = call i1 @is_broken(ptr %s)
  %go = select i1 %broken, i1 false, i1 %wanted
  br i1 %go, label %mark, label %skip
mark:
  %busy_at = getelementptr %Session, ptr %s, i64 0, i32 10
  %before = load i64, ptr %busy_at
  %bit = shl i64 1, %stream
  %after = or i64 %before, %bit
  store i64 %after, ptr %busy_at
  %queue_at = getelementptr %Session, ptr %s, i64 0, i32 14, i64 %stream
  %queue = load ptr, ptr %queue_at
  %behind_at = getelementptr %Session, ptr %s, i64 0, i32 21
  %behind = load i64, ptr %behind_at
  %own = and i64 %behind, %bit
  %is_ready = icmp eq i64 %own, 0
  br i1 %is_ready, label %ready, label %follow
follow:
  %others = xor i64 %behind, %bit
  store i64 %others, ptr %behind_at
  %event_at = getelementptr %Session, ptr %s, i64 0, i32 15, i64 0
  %event = load ptr, ptr %event_at
  %call = load ptr, ptr @to.cuStreamWaitEvent
  %code = call i32 %call(ptr %queue, ptr %event, i32 0)
  %follows = call i1 @succeeded(ptr %s, i32 %code, ptr @to.cuStreamWaitEvent)
  br i1 %follows, label %ready, label %skip
ready:
  ret ptr %queue
skip:
  ret ptr null
}

define internal i1 @is_busy(ptr %s, i64 %stream) nounwind {
  %busy_at = getelementptr %Session, ptr %s, i64 0, i32 10
  %bits = load i64, ptr %busy_at
  %shifted = lshr i64 %bits, %stream
  %busy = trunc i64 %shifted to i1
  ret i1 %busy
}

define internal i1 @is_broken(ptr %s) nounwind {
  %code_at = getelementptr %Session, ptr %s, i64 0, i32 4
  %code = load i64, ptr %code_at
  %broken = icmp ne i64 %code, 0
  ret i1 %broken
}

; Whether `code` is success. If not, it is remembered, unless an earlier failure is.
define internal i1 @succeeded(ptr %s, i32 %code, ptr %variable) nounwind {
entry:
  %fine = icmp eq i32 %code, 0
  %broken = call i1 @is_broken(ptr %s)
  %no_news = or i1 %fine, %broken
  br i1 %no_news, label %done, label %remember
remember:
  %code_at = getelementptr %Session, ptr %s, i64 0, i32 4
  %call_at = getelementptr %Session, ptr %s, i64 0, i32 5
  %wide = zext i32 %code to i64
  store i64 %wide, ptr %code_at
  store ptr %variable, ptr %call_at
  br label %done
done:
  ret i1 %fine
}

; The same, for a call that makes a handle. A failed one leaves null.
define internal i1 @made(ptr %s, i32 %code, ptr %variable, ptr %handle_at) nounwind {
  %fine = call i1 @succeeded(ptr %s, i32 %code, ptr %variable)
  %given = load ptr, ptr %handle_at
  %handle = select i1 %fine, ptr %given, ptr null
  store ptr %handle, ptr %handle_at
  ret i1 %fine
}

define internal i1 @require_below(ptr %s, i64 %number, i64 %bound) nounwind {
  %outside = icmp uge i64 %number, %bound
  %code = zext i1 %outside to i32
  %inside = call i1 @succeeded(ptr %s, i32 %code, ptr @misuse)
  ret i1 %inside
}

define internal i32 @status(ptr %s) nounwind {
  %record_at = getelementptr %Session, ptr %s, i64 0, i32 3
  %code_at = getelementptr %Session, ptr %s, i64 0, i32 4
  %refused_at = getelementptr %Session, ptr %s, i64 0, i32 6
  %record = load ptr, ptr %record_at
  %site = load volatile i64, ptr %record
  %code = load i64, ptr %code_at
  %refused = load i64, ptr %refused_at
  %either = or i64 %site, %code
  %any = or i64 %either, %refused
  %failed = icmp ne i64 %any, 0
  %status = zext i1 %failed to i32
  ret i32 %status
}

; A size too large for the driver's parameter becomes one that it refuses, and not a smaller one that it accepts.
define internal i32 @saturated(i64 %size) nounwind {
  %bounded = call i64 @llvm.umin.i64(i64 %size, i64 4294967295)
  %narrow = trunc i64 %bounded to i32
  ret i32 %narrow
}
