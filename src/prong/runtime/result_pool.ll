; A NumPy memory handler (NEP 49) that keeps the blocks of dropped results for the results that follow, since a fresh
; page costs more than most loops that fill it. result_pool.py fills in the dollar names.
;
; Every block comes from NumPy's default allocator and goes back to it, so huge pages are asked for as NumPy asks.
;
; A request that no kept block fits first gives them all back, so results never take more than they have had live at
; once. The exception is a size that also missed lately: the program takes turns between sizes, and would never hit.
;
; The GIL is the only lock, which also makes `fork` safe. No call that may release it is made with the list half changed.

%Allocator = type { ptr, ptr, ptr, ptr, ptr }  ; context, malloc, calloc, realloc, free
%Handler = type { [127 x i8], i8, %Allocator }  ; name, version
%Sweeper = type { i64, i64, ptr }  ; bytes, is_running, start: see sweeper.py

; A block's header, just before its data, which starts a page.
%Block = type {
  ptr,  ; 0 the next kept block; being first, a block's address is also that of its link
  ptr,  ; 1 what NumPy's allocator returned
  i64,  ; 2 capacity, or 0 for a block that is not to be kept
  i64   ; 3 when it was released, in seconds
}

@handler = internal global %Handler {
  [127 x i8] c"$name", i8 1, %Allocator { ptr null, ptr @allocate, ptr @allocate_zeros, ptr @resize, ptr @release }
}
@capsule_name = private constant [12 x i8] c"mem_handler\00"
@capsule = internal global ptr null
@numpy = internal global %Allocator zeroinitializer
@kept = internal global ptr null  ; newest first
@misses = internal global [$most_blocks x i64] zeroinitializer  ; the sizes of the latest, in a ring
@miss_count = internal global i64 0

@prong_sweeper = external global %Sweeper
@PyArray_Type = external global i8
@PyDataMem_DefaultHandler = external global ptr

declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare ptr @PyCapsule_GetPointer(ptr, ptr)
declare ptr @PyCapsule_New(ptr, ptr, ptr)
declare ptr @PyDataMem_GetHandler()
declare ptr @PyDataMem_SetHandler(ptr)
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare ptr @PyObject_CallNoArgs(ptr)
declare void @Py_DecRef(ptr)
declare void @Py_IncRef(ptr)
declare ptr @memset(ptr, i32, i64)
declare void @prong_offer_pages(ptr, i64)
declare i64 @time(ptr)

; Called once, before the rest. The capsule is never freed, so an array may outlive the interpreter.
define void @prong_result_pool_start() nounwind {
  %default = load ptr, ptr @PyDataMem_DefaultHandler
  %handler = call ptr @PyCapsule_GetPointer(ptr %default, ptr @capsule_name)
  %allocator_at = getelementptr %Handler, ptr %handler, i64 0, i32 2
  %allocator = load %Allocator, ptr %allocator_at
  store %Allocator %allocator, ptr @numpy
  %capsule = call ptr @PyCapsule_New(ptr @handler, ptr @capsule_name, ptr null)
  store ptr %capsule, ptr @capsule
  ret void
}

; A new array, whose elements take `bytes`; or null, with an exception set. A handler that the user set is left in charge.
define ptr @prong_new_array(ptr %dtype, i32 %rank, ptr %shape, i64 %bytes) nounwind {
entry:
  %is_large = icmp sge i64 %bytes, $least_bytes
  br i1 %is_large, label %ask, label %make
ask:
  %current = call ptr @PyDataMem_GetHandler()
  %default = load ptr, ptr @PyDataMem_DefaultHandler
  %is_default = icmp eq ptr %current, %default
  call void @Py_DecRef(ptr %current)
  br i1 %is_default, label %install, label %make
install:
  %capsule = load ptr, ptr @capsule
  %replaced = call ptr @PyDataMem_SetHandler(ptr %capsule)
  br label %make
make:
  %previous = phi ptr [ null, %entry ], [ null, %ask ], [ %replaced, %install ]
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %rank, ptr %shape, ptr null, ptr null,
                                          i32 0, ptr null)
  %installed = icmp ne ptr %previous, null
  br i1 %installed, label %restore, label %done
restore:
  call void @reinstate(ptr %previous)
  br label %done
done:
  ret ptr %array
}

; Install `handler` again, and drop the reference to it. An exception that is set stays set.
define internal void @reinstate(ptr %handler) nounwind {
  %type_at = alloca ptr
  %error_at = alloca ptr
  %traceback_at = alloca ptr
  call void @PyErr_Fetch(ptr %type_at, ptr %error_at, ptr %traceback_at)
  %ours = call ptr @PyDataMem_SetHandler(ptr %handler)
  call void @Py_DecRef(ptr %ours)
  call void @Py_DecRef(ptr %handler)
  %type = load ptr, ptr %type_at
  %error = load ptr, ptr %error_at
  %traceback = load ptr, ptr %traceback_at
  call void @PyErr_Restore(ptr %type, ptr %error, ptr %traceback)
  ret void
}

; As `start_if_due` in sweeper.py. An exception that is set stays set.
define void @prong_start_sweeper_if_due() nounwind {
entry:
  %type_at = alloca ptr
  %error_at = alloca ptr
  %traceback_at = alloca ptr
  %running_at = getelementptr %Sweeper, ptr @prong_sweeper, i64 0, i32 1
  %bytes = load atomic i64, ptr @prong_sweeper monotonic, align 8
  %running = load i64, ptr %running_at
  %is_much = icmp sge i64 %bytes, $least_swept
  %is_stopped = icmp eq i64 %running, 0
  %is_due = and i1 %is_much, %is_stopped
  br i1 %is_due, label %start, label %done
start:
  call void @PyErr_Fetch(ptr %type_at, ptr %error_at, ptr %traceback_at)
  %starter = load ptr, ptr getelementptr (%Sweeper, ptr @prong_sweeper, i64 0, i32 2)
  %thread = call ptr @PyObject_CallNoArgs(ptr %starter)
  %started = icmp ne ptr %thread, null
  %now_running = zext i1 %started to i64
  store i64 %now_running, ptr %running_at
  call void @Py_DecRef(ptr %thread)
  %type = load ptr, ptr %type_at
  %error = load ptr, ptr %error_at
  %traceback = load ptr, ptr %traceback_at
  call void @PyErr_Restore(ptr %type, ptr %error, ptr %traceback)
  br label %done
done:
  ret void
}

; The bytes that are kept.
define i64 @prong_result_pool_kept() nounwind {
entry:
  br label %walk
walk:
  %link = phi ptr [ @kept, %entry ], [ %block, %add ]
  %total = phi i64 [ 0, %entry ], [ %more, %add ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %done, label %add
add:
  %capacity = call i64 @capacity(ptr %block)
  %more = add i64 %total, %capacity
  br label %walk
done:
  ret i64 %total
}

; Give back the blocks that are stale at the time `now`, and the oldest of those beyond the limits.
define void @prong_result_pool_trim(i64 %most_blocks, i64 %now) nounwind {
entry:
  br label %walk
walk:
  %link = phi ptr [ @kept, %entry ], [ %block, %judge ]
  %count = phi i64 [ 0, %entry ], [ %next_count, %judge ]
  %total = phi i64 [ 0, %entry ], [ %next_total, %judge ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %done, label %judge
judge:
  %capacity = call i64 @capacity(ptr %block)
  %released_at = getelementptr %Block, ptr %block, i64 0, i32 3
  %released = load i64, ptr %released_at
  %age = sub i64 %now, %released
  %next_count = add i64 %count, 1
  %next_total = add i64 %total, %capacity
  %is_fresh = icmp ule i64 %age, $most_seconds
  %are_few = icmp ule i64 %next_count, %most_blocks
  %are_small = icmp ule i64 %next_total, $most_bytes
  %has_room = and i1 %are_few, %are_small
  %stays = and i1 %is_fresh, %has_room
  br i1 %stays, label %walk, label %cut
cut:
  store ptr null, ptr %link
  br label %drop
drop:
  %doomed = phi ptr [ %block, %cut ], [ %older, %drop ]
  %older = load ptr, ptr %doomed
  call void @give_back(ptr %doomed)
  %is_last = icmp eq ptr %older, null
  br i1 %is_last, label %done, label %drop
done:
  ret void
}

define internal ptr @allocate(ptr %context, i64 %bytes) nounwind {
entry:
  br label %search
search:
  %link = phi ptr [ @kept, %entry ], [ %block, %measure ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %miss, label %measure
measure:
  %capacity = call i64 @capacity(ptr %block)
  %fits = call i1 @fits(i64 %bytes, i64 %capacity)
  br i1 %fits, label %reuse, label %search
reuse:
  %older = load ptr, ptr %block
  store ptr %older, ptr %link
  %data = getelementptr %Block, ptr %block, i64 1
  ret ptr %data
miss:
  %recurs = call i1 @note_miss(i64 %bytes)
  %spared = select i1 %recurs, i64 $most_blocks, i64 0
  %now = call i64 @time(ptr null)
  call void @prong_result_pool_trim(i64 %spared, i64 %now)
  %new = call ptr @new_block(i64 %bytes)
  %refused = icmp eq ptr %new, null
  br i1 %refused, label %retry, label %made
retry:
  call void @prong_result_pool_trim(i64 0, i64 %now)
  %second = call ptr @new_block(i64 %bytes)
  ret ptr %second
made:
  ret ptr %new
}

; Only code that runs while the handler is installed, such as a finalizer, comes here.
define internal ptr @allocate_zeros(ptr %context, i64 %count, i64 %size) nounwind {
entry:
  %bytes = mul i64 %count, %size
  %data = call ptr @new_block(i64 %bytes)
  %refused = icmp eq ptr %data, null
  br i1 %refused, label %done, label %clear
clear:
  call ptr @memset(ptr %data, i32 0, i64 %bytes)
  br label %done
done:
  ret ptr %data
}

; The data may lose its alignment to a page, so the block will not be kept.
define internal ptr @resize(ptr %context, ptr %data, i64 %bytes) nounwind {
entry:
  %is_new = icmp eq ptr %data, null
  br i1 %is_new, label %create, label %move
create:
  %new = call ptr @new_block(i64 %bytes)
  ret ptr %new
move:
  %block = getelementptr %Block, ptr %data, i64 -1
  %base_at = getelementptr %Block, ptr %block, i64 0, i32 1
  %base = load ptr, ptr %base_at
  %base_address = ptrtoint ptr %base to i64
  %address = ptrtoint ptr %data to i64
  %offset = sub i64 %address, %base_address
  %padded = add i64 %bytes, $padding
  %numpy_context = load ptr, ptr @numpy
  %realloc = load ptr, ptr getelementptr (%Allocator, ptr @numpy, i64 0, i32 3)
  %moved = call ptr %realloc(ptr %numpy_context, ptr %base, i64 %padded)
  %refused = icmp eq ptr %moved, null
  br i1 %refused, label %fail, label %moved_to
moved_to:
  %moved_data = getelementptr i8, ptr %moved, i64 %offset
  call void @write_header(ptr %moved_data, ptr %moved, i64 0)
  ret ptr %moved_data
fail:
  ret ptr null
}

define internal void @release(ptr %context, ptr %data, i64 %bytes) nounwind {
entry:
  %none = icmp eq ptr %data, null
  br i1 %none, label %done, label %measure
measure:
  %block = getelementptr %Block, ptr %data, i64 -1
  %capacity = call i64 @capacity(ptr %block)
  %is_large = icmp uge i64 %capacity, $least_bytes
  %is_modest = icmp ule i64 %capacity, $most_bytes
  %is_wanted = and i1 %is_large, %is_modest
  br i1 %is_wanted, label %keep, label %drop
keep:
  %now = call i64 @time(ptr null)
  %released_at = getelementptr %Block, ptr %block, i64 0, i32 3
  %older = load ptr, ptr @kept
  store i64 %now, ptr %released_at
  store ptr %older, ptr %block
  store ptr %block, ptr @kept
  call void @offer_pages(ptr %data, i64 %capacity)
  call void @prong_result_pool_trim(i64 $most_blocks, i64 %now)
  atomicrmw add ptr @prong_sweeper, i64 %capacity monotonic
  call void @prong_start_sweeper_if_due()
  br label %done
drop:
  call void @give_back(ptr %block)
  br label %done
done:
  ret void
}

; Let the system take a very large block's pages if it runs short.
define internal void @offer_pages(ptr %data, i64 %capacity) nounwind {
entry:
  %is_huge = icmp uge i64 %capacity, $offered_bytes
  br i1 %is_huge, label %offer, label %done
offer:
  call void @prong_offer_pages(ptr %data, i64 %capacity)
  br label %done
done:
  ret void
}

; Whether a request of about this size is among the latest misses, which it joins.
define internal i1 @note_miss(i64 %bytes) nounwind {
entry:
  br label %compare
compare:
  %index = phi i64 [ 0, %entry ], [ %next_index, %compare ]
  %found = phi i1 [ false, %entry ], [ %recurs, %compare ]
  %earlier_at = getelementptr i64, ptr @misses, i64 %index
  %earlier = load i64, ptr %earlier_at
  %fits = call i1 @fits(i64 %bytes, i64 %earlier)
  %recurs = or i1 %found, %fits
  %next_index = add i64 %index, 1
  %more = icmp ult i64 %next_index, $most_blocks
  br i1 %more, label %compare, label %note
note:
  %count = load i64, ptr @miss_count
  %next_count = add i64 %count, 1
  %turn = urem i64 %count, $most_blocks
  %oldest_at = getelementptr i64, ptr @misses, i64 %turn
  store i64 %next_count, ptr @miss_count
  store i64 %bytes, ptr %oldest_at
  ret i1 %recurs
}

; Whether a block holds `bytes`, with at most a quarter as much to spare.
define internal i1 @fits(i64 %bytes, i64 %capacity) nounwind {
  %spare = sub i64 %capacity, %bytes
  %quarter = lshr i64 %bytes, 2
  %fits = icmp ule i64 %spare, %quarter
  ret i1 %fits
}

define internal ptr @new_block(i64 %bytes) nounwind {
entry:
  %padded = add i64 %bytes, $padding
  %numpy_context = load ptr, ptr @numpy
  %malloc = load ptr, ptr getelementptr (%Allocator, ptr @numpy, i64 0, i32 1)
  %base = call ptr %malloc(ptr %numpy_context, i64 %padded)
  %refused = icmp eq ptr %base, null
  br i1 %refused, label %fail, label %align
align:
  %earliest = getelementptr %Block, ptr %base, i64 1
  %address = ptrtoint ptr %earliest to i64
  %back = sub i64 0, %address
  %skipped = urem i64 %back, $alignment
  %data = getelementptr i8, ptr %earliest, i64 %skipped
  call void @write_header(ptr %data, ptr %base, i64 %bytes)
  ret ptr %data
fail:
  ret ptr null
}

define internal void @give_back(ptr %block) nounwind {
  %base_at = getelementptr %Block, ptr %block, i64 0, i32 1
  %base = load ptr, ptr %base_at
  %capacity = call i64 @capacity(ptr %block)
  %padded = add i64 %capacity, $padding
  %numpy_context = load ptr, ptr @numpy
  %free = load ptr, ptr getelementptr (%Allocator, ptr @numpy, i64 0, i32 4)
  call void %free(ptr %numpy_context, ptr %base, i64 %padded)
  ret void
}

define internal void @write_header(ptr %data, ptr %base, i64 %capacity) nounwind {
  %base_at = getelementptr %Block, ptr %data, i64 -1, i32 1
  %capacity_at = getelementptr %Block, ptr %data, i64 -1, i32 2
  store ptr %base, ptr %base_at
  store i64 %capacity, ptr %capacity_at
  ret void
}

define internal i64 @capacity(ptr %block) nounwind {
  %capacity_at = getelementptr %Block, ptr %block, i64 0, i32 2
  %capacity = load i64, ptr %capacity_at
  ret i64 %capacity
}
