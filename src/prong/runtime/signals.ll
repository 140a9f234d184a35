; Run Python's signal handlers in the middle of compiled code.
;
; Long loops *watch* one word, and call `prong_attend` when it is not zero. On the main thread that word is the alarm,
; which goes off ten times a second. On any other it is the first word of the call's frame, its failure. So the main
; thread runs the handlers, as in CPython, and if one raises, the threads of that call stop and no others.
;
; No signal is hooked, so it does not matter who installs handlers, or when. The alarm is set by a thread that sleeps
; once and ends, and only attending to it starts the next. An idle program has no such thread.
;
; An exception of Python's is kept in the frame's failure word, as the negative of its address.

%NewResult = type { ptr, i64, ptr, i64, i64 }

@alarm = internal global i64 1, align 128
@main_thread = internal global i64 0
@prong_new_result_in_python = global ptr null
@forked = private constant [51 x i8] c"a signal handler forked in the middle of this call\00"
@one_address = private constant [2 x i8] c"n\00"

@PyExc_RuntimeError = external global ptr

declare i32 @PyErr_CheckSignals()
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_NormalizeException(ptr, ptr, ptr)
declare void @PyErr_SetString(ptr, ptr)
declare i32 @PyException_SetTraceback(ptr, ptr)
declare ptr @PyException_GetTraceback(ptr)
declare void @PyErr_Restore(ptr, ptr, ptr)
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare ptr @PyObject_Type(ptr)
declare void @Py_DecRef(ptr)
declare i32 @getpid()
declare void @prong_nap(i32)
declare i1 @prong_start_thread(ptr, ptr, i64)
declare i64 @prong_thread()

; At the start, and in the child of a fork, which has a new main thread and no sleeper.
define void @prong_signals_reset(i64 %main_thread) nounwind {
  store i64 %main_thread, ptr @main_thread
  store atomic i64 1, ptr @alarm monotonic, align 8
  ret void
}

; The word that this thread is to watch.
define ptr @prong_watched(ptr %frame) nounwind {
  %own = call i64 @prong_thread()
  %main = load i64, ptr @main_thread
  %is_main = icmp eq i64 %own, %main
  %word = select i1 %is_main, ptr @alarm, ptr %frame
  ret ptr %word
}

; Returns 1 if the call has failed before `position` (codegen/cpu/failures.py). It saves the integer registers, so that
; the loops round it keep their values there.
; `preserve_all` would lose the upper halves of vectors, to the `vzeroupper` that LLVM puts before the return.
define preserve_mostcc i32 @prong_attend(ptr %frame, i64 %position) nounwind {
entry:
  %earlier = load atomic i64, ptr %frame monotonic, align 8
  %has_failed = icmp ne i64 %earlier, 0
  %is_before = icmp slt i64 %earlier, %position
  %is_over = and i1 %has_failed, %is_before
  br i1 %is_over, label %stop, label %look
look:
  %watched = call ptr @prong_watched(ptr %frame)
  %word = load atomic i64, ptr %watched monotonic, align 8
  %is_set = icmp ne i64 %word, 0
  %is_alarm = icmp eq ptr %watched, @alarm
  %is_due = and i1 %is_set, %is_alarm
  br i1 %is_due, label %handle, label %go_on
handle:
  %raised = call i1 @run_handlers(ptr %frame)
  br i1 %raised, label %stop, label %go_on
go_on:
  ret i32 0
stop:
  ret i32 1
}

define internal i1 @run_handlers(ptr %frame) nounwind {
entry:
  %gil = call i32 @PyGILState_Ensure()
  call void @wind_alarm()  ; first, since a handler may call compiled code too
  %process = call i32 @getpid()
  %status = call i32 @PyErr_CheckSignals()
  %raised = icmp ne i32 %status, 0
  br i1 %raised, label %fail, label %returned
returned:
  %process_now = call i32 @getpid()
  %is_child = icmp ne i32 %process_now, %process
  br i1 %is_child, label %orphaned, label %done
orphaned:  ; the pieces that other threads had begun will never be finished here
  %error = load ptr, ptr @PyExc_RuntimeError
  call void @PyErr_SetString(ptr %error, ptr @forked)
  br label %fail
fail:
  call void @keep_exception(ptr %frame)
  br label %done
done:
  %failed = phi i1 [ false, %returned ], [ true, %fail ]
  call void @PyGILState_Release(i32 %gil)
  ret i1 %failed
}

; If the system refuses the thread, the alarm stays silent, and from then on handlers wait for the end of a call.
define internal void @wind_alarm() nounwind {
  store atomic i64 0, ptr @alarm monotonic, align 8
  call i1 @prong_start_thread(ptr @sleeper, ptr null, i64 1048576)
  ret void
}

define internal ptr @sleeper(ptr %unused) nounwind {
  call void @prong_nap(i32 100000)
  store atomic i64 1, ptr @alarm monotonic, align 8
  ret ptr null
}

; Move the exception that is set to the frame. It replaces the failure of any check, which would only be an error.
define internal void @keep_exception(ptr %frame) nounwind {
entry:
  %type_at = alloca ptr
  %exception_at = alloca ptr
  %traceback_at = alloca ptr
  call void @PyErr_Fetch(ptr %type_at, ptr %exception_at, ptr %traceback_at)
  call void @PyErr_NormalizeException(ptr %type_at, ptr %exception_at, ptr %traceback_at)
  %type = load ptr, ptr %type_at
  %exception = load ptr, ptr %exception_at
  %traceback = load ptr, ptr %traceback_at
  %has_traceback = icmp ne ptr %traceback, null
  br i1 %has_traceback, label %attach, label %keep
attach:
  call i32 @PyException_SetTraceback(ptr %exception, ptr %traceback)
  br label %keep
keep:
  call void @Py_DecRef(ptr %type)
  call void @Py_DecRef(ptr %traceback)  ; it accepts null
  %address = ptrtoint ptr %exception to i64
  %failure = sub i64 0, %address
  store atomic i64 %failure, ptr %frame monotonic, align 8
  ret void
}

; Set the exception that a frame keeps, and take it from there. Needs the GIL.
define void @prong_raise_kept(ptr %frame) nounwind {
  %failure = load i64, ptr %frame
  store i64 0, ptr %frame
  %address = sub i64 0, %failure
  %exception = inttoptr i64 %address to ptr
  %type = call ptr @PyObject_Type(ptr %exception)
  %traceback = call ptr @PyException_GetTraceback(ptr %exception)
  call void @PyErr_Restore(ptr %type, ptr %exception, ptr %traceback)
  ret void
}

; Call a Python function on the address of its arguments; 1 if it returned, and 0 if the call has now failed.
; Handlers run in any Python code, and a ctypes callback would drop what they raise.
define i32 @prong_call_python(ptr %frame, ptr %function, ptr %arguments) nounwind {
entry:
  %gil = call i32 @PyGILState_Ensure()
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr %function, ptr @one_address, ptr %arguments)
  %returned = icmp ne ptr %result, null
  br i1 %returned, label %done, label %fail
fail:
  call void @keep_exception(ptr %frame)
  br label %done
done:
  call void @Py_DecRef(ptr %result)
  call void @PyGILState_Release(i32 %gil)
  %status = zext i1 %returned to i32
  ret i32 %status
}

; The kernel's callback for a new result, where Python made the frame.
define void @prong_new_result(ptr %frame, i64 %site, ptr %words, i64 %bytes, i64 %zeroed) nounwind {
entry:
  %arguments = alloca %NewResult
  %first = insertvalue %NewResult poison, ptr %frame, 0
  %second = insertvalue %NewResult %first, i64 %site, 1
  %third = insertvalue %NewResult %second, ptr %words, 2
  %fourth = insertvalue %NewResult %third, i64 %bytes, 3
  %all = insertvalue %NewResult %fourth, i64 %zeroed, 4
  store %NewResult %all, ptr %arguments
  %function = load ptr, ptr @prong_new_result_in_python
  %status = call i32 @prong_call_python(ptr %frame, ptr %function, ptr %arguments)
  %raised = icmp eq i32 %status, 0
  br i1 %raised, label %fail, label %done
fail:
  store ptr null, ptr %words
  br label %done
done:
  ret void
}

; For a profile: the line that one thread is running, as abi/marks.py numbers it.
@prong_marked_thread = global i64 0
@prong_marked_line = global i64 0

define void @prong_mark(i64 %line) nounwind {
entry:
  %own = call i64 @prong_thread()
  %marked = load atomic i64, ptr @prong_marked_thread monotonic, align 8
  %is_marked = icmp eq i64 %own, %marked
  br i1 %is_marked, label %mark, label %done
mark:
  store atomic i64 %line, ptr @prong_marked_line monotonic, align 8
  br label %done
done:
  ret void
}
