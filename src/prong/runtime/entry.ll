; A call from Python to compiled code that runs no Python. entry.py fills in the dollar names.
;
; This is the part that all entries share; codegen/entry generates the two functions that differ, `admit` and `box`.
; Until the kernel starts, an entry may hand the call on, having changed nothing. After that it may hand over only the
; finished frame, for Python to raise its failure or build its result.
;
; The GIL is the only lock. Every reference that a call takes goes into a slot of `held`, and all of them are dropped on
; the way out, so no other path has anything to clean up. The first slots are the arrays that a result may point into:
; one for each place in the kernel that makes a result, and then those that were passed in.

; The first items of the tuple that an entry is bound to.
%Objects = type {
  ptr,        ; 0 the function that takes the calls that this entry does not
  ptr,        ; 1 a ctypes object whose memory is the Plan
  ptr,        ; 2 finish(frame, held, workspace)
  ptr,        ; 3 the list of idle workspaces
  [0 x ptr]   ; 4 a dtype and a rank for each result; then what `admit` and `box` use
}

%Plan = type {
  ptr,  ; 0 i32 admit(objects, held, frame, args, count, keywords): 0 if not; 2 if the work is too little to free the GIL
  ptr,  ; 1 i32 kernel(frame)
  ptr,  ; 2 ptr box(objects, held, frame): the result, borrowed, or null
  ptr,  ; 3 prong_heap_reset, or null if the kernel uses no heap
  i64,  ; 4 the number of slots in `held`
  i64   ; 5 the number of words in the frame
}

; The kernel's frame, whose header abi/frame.py defines, and before it what `new_result` needs.
%Call = type { ptr, ptr, ptr, %Frame }       ; objects, held, the thread's state while the GIL is free
; failure, arena (from `admit`, its size), heaps, threads, new_result, recursion limit
%Frame = type { i64, i64, i64, i64, ptr, i64 }
%Workspace = type { i64, i64, i64, i64 }     ; arena, its size, heaps, their number
%Array = type { i64, ptr, ptr, i32, ptr, ptr, ptr, ptr, i32 }  ; 2 data, 3 rank, 4 shape, 5 strides, 7 dtype, 8 flags

@PyArray_Type = external global i8
@PyExc_Exception = external global ptr
@prong_threads = external global i64
@prong_compiled_nanoseconds = external global i64
@interpreted_calls = internal global i64 0  ; that are in progress
@late_format = private constant [3 x i8] c"LL\00"
@finish_format = private constant [4 x i8] c"nnn\00"

declare ptr @PyArray_NewFromDescr(ptr, ptr, i32, ptr, ptr, ptr, i32, ptr)
declare i32 @PyArray_SetBaseObject(ptr, ptr)
declare ptr @PyArray_Zeros(i32, ptr, ptr, i32)
declare void @PyErr_Clear()
declare i32 @PyErr_ExceptionMatches(ptr)
declare ptr @PyErr_Occurred()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyEval_SaveThread()
declare i32 @PyList_Append(ptr, ptr)
declare i64 @PyLong_AsLongLong(ptr)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare i32 @PyObject_RichCompareBool(ptr, ptr, i32)
declare ptr @PyObject_Vectorcall(ptr, ptr, i64, ptr)
declare void @Py_DecRef(ptr)
declare i32 @Py_GetRecursionLimit()
declare void @Py_IncRef(ptr)
declare i64 @llvm.smin.i64(i64, i64)
declare ptr @memset(ptr, i32, i64)
declare ptr @prong_new_array(ptr, i32, ptr, i64)
declare i64 @prong_now()
declare void @prong_start_sweeper_if_due()

; What a call of a compiled function goes to first. `heads.py` makes the state.
%Head = type {
  ptr,  ; 0 the first entry, or Python's dispatcher
  ptr,  ; 1 a function that gives None unless a profiler of Python's is at work
  ptr,  ; 2 the same as the first, behind a frame that such a profiler can see
  ptr,  ; 3 None
  ptr,  ; 4 the result of code that declines a call
  ptr,  ; 5 choose(): what the interpreter then calls
  ptr   ; 6 late(nanoseconds, those of them in compiled code), for a long call
}

define ptr @prong_call(ptr %state, ptr %args, i64 %count, ptr %keywords) nounwind {
entry:
  %head_at = getelementptr i8, ptr %state, i64 $tuple_items
  %head = load %Head, ptr %head_at
  %ask = extractvalue %Head %head, 1
  %profiler = call ptr @PyObject_Vectorcall(ptr %ask, ptr null, i64 0, ptr null)
  call void @Py_DecRef(ptr %profiler)
  %none = extractvalue %Head %head, 3
  %is_unseen = icmp eq ptr %profiler, %none
  %plain = extractvalue %Head %head, 0
  %visible = extractvalue %Head %head, 2
  %attempt = select i1 %is_unseen, ptr %plain, ptr %visible
  %result = call ptr @PyObject_Vectorcall(ptr %attempt, ptr %args, i64 %count, ptr %keywords)
  %declined = extractvalue %Head %head, 4
  %is_declined = icmp eq ptr %result, %declined
  br i1 %is_declined, label %choose, label %done
done:
  ret ptr %result
choose:
  call void @Py_DecRef(ptr %result)
  %chooser = extractvalue %Head %head, 5
  %residual = call ptr @PyObject_Vectorcall(ptr %chooser, ptr null, i64 0, ptr null)
  %has_none = icmp eq ptr %residual, null
  br i1 %has_none, label %failed, label %interpret
interpret:
  call void @add(ptr @interpreted_calls, i64 1)
  %start = call i64 @now()
  %compiled_before = load i64, ptr @prong_compiled_nanoseconds
  %its_result = call ptr @PyObject_Vectorcall(ptr %residual, ptr %args, i64 %count, ptr %keywords)
  %end = call i64 @now()
  call void @add(ptr @interpreted_calls, i64 -1)
  call void @Py_DecRef(ptr %residual)
  %elapsed = sub i64 %end, %start
  %is_long = icmp sgt i64 %elapsed, $long_call
  %returned = icmp ne ptr %its_result, null
  %is_late = and i1 %is_long, %returned
  br i1 %is_late, label %tell, label %interpreted
tell:
  %compiled_after = load i64, ptr @prong_compiled_nanoseconds
  %compiled = sub i64 %compiled_after, %compiled_before
  %late = extractvalue %Head %head, 6
  %told = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %late, ptr @late_format, i64 %elapsed, i64 %compiled)
  call void @Py_DecRef(ptr %told)
  %has_raised = icmp eq ptr %told, null
  br i1 %has_raised, label %drop_result, label %interpreted
interpreted:
  ret ptr %its_result
drop_result:
  call void @Py_DecRef(ptr %its_result)
  br label %failed
failed:
  ret ptr null
}

define internal void @add(ptr %counter, i64 %amount) nounwind {
  %old = load i64, ptr %counter
  %new = add i64 %old, %amount
  store i64 %new, ptr %counter
  ret void
}

; In nanoseconds, or 0 if no call is being interpreted, so that other programs do not pay for the clock.
define internal i64 @now() nounwind {
entry:
  %calls = load i64, ptr @interpreted_calls
  %is_wanted = icmp ne i64 %calls, 0
  br i1 %is_wanted, label %read, label %unwanted
read:
  %time = call i64 @prong_now()
  ret i64 %time
unwanted:
  ret i64 0
}

define ptr @prong_enter(ptr %state, ptr %args, i64 %count, ptr %keywords) nounwind {
entry:
  %objects = getelementptr i8, ptr %state, i64 $tuple_items
  %record_at = getelementptr %Objects, ptr %objects, i64 0, i32 1
  %record = load ptr, ptr %record_at
  %plan_at = getelementptr i8, ptr %record, i64 $payload
  %plan = load ptr, ptr %plan_at
  %slots_at = getelementptr %Plan, ptr %plan, i64 0, i32 4
  %slots = load i64, ptr %slots_at
  %words_at = getelementptr %Plan, ptr %plan, i64 0, i32 5
  %words = load i64, ptr %words_at
  %before_frame = add i64 %slots, 3
  %total = add i64 %before_frame, %words
  %held = alloca i64, i64 %total
  %bytes = shl i64 %total, 3
  call ptr @memset(ptr %held, i32 0, i64 %bytes)
  %call = getelementptr i64, ptr %held, i64 %slots
  %held_at = getelementptr %Call, ptr %call, i64 0, i32 1
  %frame = getelementptr %Call, ptr %call, i64 0, i32 3
  %threads_at = getelementptr %Frame, ptr %frame, i64 0, i32 3
  %new_result_at = getelementptr %Frame, ptr %frame, i64 0, i32 4
  %threads = load i64, ptr @prong_threads
  store ptr %objects, ptr %call
  store ptr %held, ptr %held_at
  store i64 %threads, ptr %threads_at
  store ptr @new_result, ptr %new_result_at
  %limit_at = getelementptr %Frame, ptr %frame, i64 0, i32 5
  %limit = call i32 @Py_GetRecursionLimit()
  %wide_limit = sext i32 %limit to i64
  store i64 %wide_limit, ptr %limit_at
  %admit = load ptr, ptr %plan
  %outcome = call i32 %admit(ptr %objects, ptr %held, ptr %frame, ptr %args, i64 %count, ptr %keywords)
  %refused = icmp eq i32 %outcome, 0
  br i1 %refused, label %miss, label %admitted
admitted:
  %idle_at = getelementptr %Objects, ptr %objects, i64 0, i32 3
  %idle = load ptr, ptr %idle_at
  %reset_at = getelementptr %Plan, ptr %plan, i64 0, i32 3
  %reset = load ptr, ptr %reset_at
  %uses_heap = icmp ne ptr %reset, null
  %heaps_needed = select i1 %uses_heap, i64 %threads, i64 0
  %arena_at = getelementptr %Frame, ptr %frame, i64 0, i32 1
  %arena_needed = load i64, ptr %arena_at
  %needs = or i64 %arena_needed, %heaps_needed
  %needs_nothing = icmp eq i64 %needs, 0
  br i1 %needs_nothing, label %run, label %borrow
borrow:
  %borrowed = call ptr @borrow(ptr %idle, ptr %frame, i64 %arena_needed, i64 %heaps_needed)
  %unavailable = icmp eq ptr %borrowed, null
  br i1 %unavailable, label %miss, label %run
run:
  %workspace = phi ptr [ null, %admitted ], [ %borrowed, %borrow ]
  %start = call i64 @now()
  %result = call ptr @run(ptr %plan, ptr %call, i32 %outcome, ptr %workspace)
  %end = call i64 @now()
  %elapsed = sub i64 %end, %start
  %earlier = call i64 @llvm.smin.i64(i64 %start, i64 %end)
  %was_timed = icmp ne i64 %earlier, 0
  %counted = select i1 %was_timed, i64 %elapsed, i64 0
  call void @add(ptr @prong_compiled_nanoseconds, i64 %counted)
  br i1 %needs_nothing, label %done, label %give_back
give_back:
  call void @give_back(ptr %idle, ptr %workspace, ptr %reset)
  br label %done
done:
  call void @drop(ptr %held, i64 %slots)
  ret ptr %result
miss:
  %may_go_on = call i1 @forgive()
  call void @drop(ptr %held, i64 %slots)
  br i1 %may_go_on, label %hand_on, label %interrupted
hand_on:
  %next = load ptr, ptr %objects
  %their_result = call ptr @PyObject_Vectorcall(ptr %next, ptr %args, i64 %count, ptr %keywords)
  ret ptr %their_result
interrupted:
  ret ptr null
}

; Run the kernel. Returns a new reference to its result, or null with an exception set.
define internal ptr @run(ptr %plan, ptr %call, i32 %outcome, ptr %workspace) nounwind {
entry:
  %objects = load ptr, ptr %call
  %held_at = getelementptr %Call, ptr %call, i64 0, i32 1
  %held = load ptr, ptr %held_at
  %thread_at = getelementptr %Call, ptr %call, i64 0, i32 2
  %frame = getelementptr %Call, ptr %call, i64 0, i32 3
  %kernel_at = getelementptr %Plan, ptr %plan, i64 0, i32 1
  %kernel = load ptr, ptr %kernel_at
  %is_brief = icmp eq i32 %outcome, 2
  br i1 %is_brief, label %with_gil, label %without_gil
with_gil:
  %brief_status = call i32 %kernel(ptr %frame)
  br label %ran
without_gil:
  %thread = call ptr @PyEval_SaveThread()
  store ptr %thread, ptr %thread_at
  %long_status = call i32 %kernel(ptr %frame)
  call void @PyEval_RestoreThread(ptr %thread)
  call void @prong_start_sweeper_if_due()
  br label %ran
ran:
  %status = phi i32 [ %brief_status, %with_gil ], [ %long_status, %without_gil ]
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %finish, label %succeeded
succeeded:
  %box_at = getelementptr %Plan, ptr %plan, i64 0, i32 2
  %box = load ptr, ptr %box_at
  %result = call ptr %box(ptr %objects, ptr %held, ptr %frame)
  %unusual = icmp eq ptr %result, null
  br i1 %unusual, label %finish, label %boxed
boxed:
  call void @Py_IncRef(ptr %result)
  ret ptr %result
finish:
  %may_go_on = call i1 @forgive()
  br i1 %may_go_on, label %in_python, label %interrupted
in_python:
  %finish_at = getelementptr %Objects, ptr %objects, i64 0, i32 2
  %finisher = load ptr, ptr %finish_at
  %built = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %finisher, ptr @finish_format, ptr %frame, ptr %held,
                                                           ptr %workspace)
  ret ptr %built
interrupted:
  ret ptr null
}

; Clear any error, since Python is about to do the work again. False for one like KeyboardInterrupt, which stays set.
define internal i1 @forgive() nounwind {
entry:
  %error = call ptr @PyErr_Occurred()
  %none = icmp eq ptr %error, null
  br i1 %none, label %forgiven, label %classify
classify:
  %exception = load ptr, ptr @PyExc_Exception
  %matches = call i32 @PyErr_ExceptionMatches(ptr %exception)
  %ordinary = icmp ne i32 %matches, 0
  br i1 %ordinary, label %clear, label %urgent
clear:
  call void @PyErr_Clear()
  br label %forgiven
forgiven:
  ret i1 true
urgent:
  ret i1 false
}

define internal void @drop(ptr %held, i64 %slots) nounwind {
entry:
  br label %next
next:
  %slot = phi i64 [ 0, %entry ], [ %next_slot, %release ]
  %more = icmp slt i64 %slot, %slots
  br i1 %more, label %release, label %done
release:
  %object_at = getelementptr ptr, ptr %held, i64 %slot
  %object = load ptr, ptr %object_at
  call void @Py_DecRef(ptr %object)  ; it accepts null
  %next_slot = add i64 %slot, 1
  br label %next
done:
  ret void
}

; Pop the last idle workspace and point the frame at it; null if there is none, or it is too small. Python grows it.
define internal ptr @borrow(ptr %idle, ptr %frame, i64 %arena_needed, i64 %heaps_needed) nounwind {
entry:
  %length_at = getelementptr i8, ptr %idle, i64 $length
  %length = load i64, ptr %length_at
  %empty = icmp eq i64 %length, 0
  br i1 %empty, label %none, label %measure
measure:
  %last = sub i64 %length, 1
  %items_at = getelementptr i8, ptr %idle, i64 $list_items
  %items = load ptr, ptr %items_at
  %workspace_at = getelementptr ptr, ptr %items, i64 %last
  %workspace = load ptr, ptr %workspace_at
  %fields_at = getelementptr i8, ptr %workspace, i64 $payload
  %fields = load ptr, ptr %fields_at
  %size_at = getelementptr %Workspace, ptr %fields, i64 0, i32 1
  %size = load i64, ptr %size_at
  %heap_count_at = getelementptr %Workspace, ptr %fields, i64 0, i32 3
  %heap_count = load i64, ptr %heap_count_at
  %roomy = icmp ule i64 %arena_needed, %size
  %enough_heaps = icmp ule i64 %heaps_needed, %heap_count
  %serves = and i1 %roomy, %enough_heaps
  br i1 %serves, label %take, label %none
take:
  store i64 %last, ptr %length_at  ; the list's reference is now ours
  %arena = load i64, ptr %fields
  %heaps_at = getelementptr %Workspace, ptr %fields, i64 0, i32 2
  %heaps = load i64, ptr %heaps_at
  %frame_arena = getelementptr %Frame, ptr %frame, i64 0, i32 1
  %frame_heaps = getelementptr %Frame, ptr %frame, i64 0, i32 2
  store i64 %arena, ptr %frame_arena
  store i64 %heaps, ptr %frame_heaps
  ret ptr %workspace
none:
  ret ptr null
}

define internal void @give_back(ptr %idle, ptr %workspace, ptr %reset) nounwind {
entry:
  %used_heap = icmp ne ptr %reset, null
  br i1 %used_heap, label %empty_heaps, label %append
empty_heaps:
  %fields_at = getelementptr i8, ptr %workspace, i64 $payload
  %fields = load ptr, ptr %fields_at
  %heaps_at = getelementptr %Workspace, ptr %fields, i64 0, i32 2
  %heaps = load ptr, ptr %heaps_at
  %heap_count_at = getelementptr %Workspace, ptr %fields, i64 0, i32 3
  %heap_count = load i64, ptr %heap_count_at
  call void %reset(ptr %heaps, i64 %heap_count, i64 $cached_bytes)
  br label %append
append:
  call i32 @PyList_Append(ptr %idle, ptr %workspace)
  call void @Py_DecRef(ptr %workspace)
  ret void
}

; The kernel's callback, on the calling thread. `words` has room for the array's address, or null, and then its shape.
; The kernel makes no result in a loop, so one slot for each site is enough.
define internal void @new_result(ptr %frame, i64 %site, ptr %words, i64 %bytes, i64 %zeroed) nounwind {
entry:
  %call = getelementptr i64, ptr %frame, i64 -3
  %thread_at = getelementptr %Call, ptr %call, i64 0, i32 2
  %thread = load ptr, ptr %thread_at
  %has_gil = icmp eq ptr %thread, null
  store ptr null, ptr %words
  br i1 %has_gil, label %make, label %lock
lock:
  call void @PyEval_RestoreThread(ptr %thread)
  br label %make
make:
  %objects = load ptr, ptr %call
  %pair = shl i64 %site, 1
  %dtype_at = getelementptr %Objects, ptr %objects, i64 0, i32 4, i64 %pair
  %dtype = load ptr, ptr %dtype_at
  %boxed_rank_at = getelementptr ptr, ptr %dtype_at, i64 1
  %boxed_rank = load ptr, ptr %boxed_rank_at
  %wide_rank = call i64 @PyLong_AsLongLong(ptr %boxed_rank)
  %rank = trunc i64 %wide_rank to i32
  %shape = getelementptr i64, ptr %words, i64 1
  %is_zeroed = icmp ne i64 %zeroed, 0
  br i1 %is_zeroed, label %zeros, label %empty
zeros:
  call void @Py_IncRef(ptr %dtype)
  %of_zeros = call ptr @PyArray_Zeros(i32 %rank, ptr %shape, ptr %dtype, i32 0)
  br label %check
empty:
  %unfilled = call ptr @prong_new_array(ptr %dtype, i32 %rank, ptr %shape, i64 %bytes)
  br label %check
check:
  %array = phi ptr [ %of_zeros, %zeros ], [ %unfilled, %empty ]
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %made, label %keep
keep:
  %held_at = getelementptr %Call, ptr %call, i64 0, i32 1
  %held = load ptr, ptr %held_at
  %slot = getelementptr ptr, ptr %held, i64 %site
  store ptr %array, ptr %slot
  %data_at = getelementptr %Array, ptr %array, i64 0, i32 2
  %data = load ptr, ptr %data_at
  store ptr %data, ptr %words
  br label %made
made:
  br i1 %has_gil, label %done, label %unlock
unlock:
  call ptr @PyEval_SaveThread()
  br label %done
done:
  ret void
}

; A new reference to the array that `words` describes, as for `results.View`; or null, to leave it to Python.
define ptr @prong_box_array(ptr %held, i64 %owners, ptr %dtype, i64 %rank, ptr %words, i64 %may_be_owner) nounwind {
entry:
  %buffer = load ptr, ptr %words
  %owner = call ptr @only_owner(ptr %held, i64 %owners, ptr %buffer)
  %unknown = icmp eq ptr %owner, null
  br i1 %unknown, label %unusual, label %known
known:
  %offset_at = getelementptr i64, ptr %words, i64 1
  %offset = load i64, ptr %offset_at
  %is_writeable_at = getelementptr i64, ptr %words, i64 2
  %is_writeable = load i32, ptr %is_writeable_at
  %flags = mul i32 %is_writeable, $writeable
  %shape = getelementptr i64, ptr %words, i64 3
  %strides = getelementptr i64, ptr %shape, i64 %rank
  %short_rank = trunc i64 %rank to i32
  %at_start = icmp eq i64 %offset, 0
  %allowed = icmp ne i64 %may_be_owner, 0
  %is_candidate = and i1 %at_start, %allowed
  br i1 %is_candidate, label %compare, label %scan
compare:
  %same = call i1 @is_whole(ptr %owner, ptr %dtype, i32 %short_rank, ptr %shape, ptr %strides, i32 %flags)
  br i1 %same, label %itself, label %scan
itself:
  call void @Py_IncRef(ptr %owner)
  ret ptr %owner
scan:
  %axis = phi i64 [ 0, %known ], [ 0, %compare ], [ %next_axis, %measure ]
  %more = icmp slt i64 %axis, %rank
  br i1 %more, label %measure, label %view
measure:
  %extent_at = getelementptr i64, ptr %shape, i64 %axis
  %extent = load i64, ptr %extent_at
  %next_axis = add i64 %axis, 1
  %empty = icmp eq i64 %extent, 0
  br i1 %empty, label %unusual, label %scan
view:
  %data = getelementptr i8, ptr %buffer, i64 %offset
  call void @Py_IncRef(ptr %dtype)
  %array = call ptr @PyArray_NewFromDescr(ptr @PyArray_Type, ptr %dtype, i32 %short_rank, ptr %shape, ptr %strides,
                                          ptr %data, i32 %flags, ptr null)
  %failed = icmp eq ptr %array, null
  br i1 %failed, label %unusual, label %adopt
adopt:
  call void @Py_IncRef(ptr %owner)
  call i32 @PyArray_SetBaseObject(ptr %array, ptr %owner)  ; it cannot fail for a new array
  ret ptr %array
unusual:
  ret ptr null
}

; The array whose data starts at `buffer`, if there is just one.
define internal ptr @only_owner(ptr %held, i64 %owners, ptr %buffer) nounwind {
entry:
  br label %next
next:
  %slot = phi i64 [ 0, %entry ], [ %next_slot, %look ], [ %next_slot, %compare ], [ %next_slot, %match ]
  %found = phi ptr [ null, %entry ], [ %found, %look ], [ %found, %compare ], [ %array, %match ]
  %more = icmp slt i64 %slot, %owners
  br i1 %more, label %look, label %done
look:
  %array_at = getelementptr ptr, ptr %held, i64 %slot
  %array = load ptr, ptr %array_at
  %next_slot = add i64 %slot, 1
  %absent = icmp eq ptr %array, null
  br i1 %absent, label %next, label %compare
compare:
  %data_at = getelementptr %Array, ptr %array, i64 0, i32 2
  %data = load ptr, ptr %data_at
  %starts_there = icmp eq ptr %data, %buffer
  br i1 %starts_there, label %match, label %next
match:
  %is_first = icmp eq ptr %found, null
  %is_again = icmp eq ptr %found, %array
  %is_only = or i1 %is_first, %is_again
  br i1 %is_only, label %next, label %several
several:
  ret ptr null
done:
  ret ptr %found
}

; Whether `array` is as described. The stride of an axis with fewer than two elements does not count.
define internal i1 @is_whole(ptr %array, ptr %dtype, i32 %rank, ptr %shape, ptr %strides, i32 %flags) nounwind {
entry:
  %own_rank_at = getelementptr %Array, ptr %array, i64 0, i32 3
  %own_shape_at = getelementptr %Array, ptr %array, i64 0, i32 4
  %own_strides_at = getelementptr %Array, ptr %array, i64 0, i32 5
  %own_dtype_at = getelementptr %Array, ptr %array, i64 0, i32 7
  %own_flags_at = getelementptr %Array, ptr %array, i64 0, i32 8
  %own_rank = load i32, ptr %own_rank_at
  %own_shape = load ptr, ptr %own_shape_at
  %own_strides = load ptr, ptr %own_strides_at
  %own_dtype = load ptr, ptr %own_dtype_at
  %all_flags = load i32, ptr %own_flags_at
  %own_flags = and i32 %all_flags, $writeable
  %same_rank = icmp eq i32 %own_rank, %rank
  %same_flags = icmp eq i32 %own_flags, %flags
  %alike = and i1 %same_rank, %same_flags
  br i1 %alike, label %next, label %no
next:
  %axis = phi i32 [ 0, %entry ], [ %next_axis, %compare ]
  %more = icmp slt i32 %axis, %rank
  br i1 %more, label %compare, label %dtypes
compare:
  %extent_at = getelementptr i64, ptr %shape, i32 %axis
  %stride_at = getelementptr i64, ptr %strides, i32 %axis
  %own_extent_at = getelementptr i64, ptr %own_shape, i32 %axis
  %own_stride_at = getelementptr i64, ptr %own_strides, i32 %axis
  %extent = load i64, ptr %extent_at
  %stride = load i64, ptr %stride_at
  %own_extent = load i64, ptr %own_extent_at
  %own_stride = load i64, ptr %own_stride_at
  %same_extent = icmp eq i64 %extent, %own_extent
  %same_stride = icmp eq i64 %stride, %own_stride
  %short = icmp slt i64 %extent, 2
  %same_steps = or i1 %same_stride, %short
  %same_axis = and i1 %same_extent, %same_steps
  %next_axis = add i32 %axis, 1
  br i1 %same_axis, label %next, label %no
dtypes:
  %answer = call i32 @PyObject_RichCompareBool(ptr %own_dtype, ptr %dtype, i32 $equal)
  %same_dtype = icmp eq i32 %answer, 1
  ret i1 %same_dtype
no:
  ret i1 false
}
