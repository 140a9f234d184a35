; A stack-like heap for arrays whose size is known only at run time. The host and the GPU each join it to a file
; that defines `new_block`, `free_block` and `make_room`, and fill in the dollar names.
;
; Each block is on exactly one of two lists, newest first: live or cached. Live blocks carry
; rising serial numbers and a mark is the latest of them, so the blocks allocated since a mark are a prefix of the live
; list, whatever was released in between. One thread uses a heap at a time, so nothing is atomic.
;
; A new block has more room than was asked for, so that a loop whose sizes creep up seldom needs another.

; All zeros is an empty heap.
%Heap = type {
  ptr,  ; 0 live blocks
  ptr,  ; 1 cached blocks
  i64,  ; 2 the latest serial number
  i64,  ; 3 how many blocks are cached
  i64   ; 4 their total capacity
}

%Block = type {
  ptr,  ; 0 the next block of the list; being first, a block's address is also that of its link
  i64,  ; 1 capacity, always more than the bytes asked for
  i64,  ; 2 the bytes asked for
  i64,  ; 3 serial number
  ptr   ; 4 the data
}

; A distinct block of `bytes` bytes, or null.
define ptr @prong_heap_allocate(ptr %heap, i64 %bytes) nounwind {
entry:
  %absurd = icmp ugt i64 %bytes, 70368744177664  ; 64 TiB, or negative
  br i1 %absurd, label %fail, label %begin
begin:
  %cache = getelementptr %Heap, ptr %heap, i64 0, i32 1
  %twice = shl i64 %bytes, 1
  %roomiest = add i64 %twice, 4096
  br label %search
search:
  %link = phi ptr [ %cache, %begin ], [ %cached, %measure ]
  %cached = load ptr, ptr %link
  %none = icmp eq ptr %cached, null
  br i1 %none, label %create, label %measure
measure:
  %capacity_at = getelementptr %Block, ptr %cached, i64 0, i32 1
  %capacity = load i64, ptr %capacity_at
  %enough = icmp ugt i64 %capacity, %bytes
  %snug = icmp ule i64 %capacity, %roomiest
  %fits = and i1 %enough, %snug
  br i1 %fits, label %reuse, label %search
reuse:
  %after = load ptr, ptr %cached
  store ptr %after, ptr %link
  %less = sub i64 0, %capacity
  call void @count_cached(ptr %heap, i64 -1, i64 %less)
  br label %push
create:
  %part = lshr i64 %bytes, $slack_shift
  %slack = add i64 %part, 256
  %generous = add i64 %bytes, %slack
  %new = call ptr @new_block(ptr %heap, i64 %generous)
  %refused = icmp eq ptr %new, null
  br i1 %refused, label %retry, label %push
retry:
  ; Memory is short: give back the cache and do without the slack.
  call void @make_room(ptr %heap)
  %exact = call ptr @new_block(ptr %heap, i64 %bytes)
  %refused_again = icmp eq ptr %exact, null
  br i1 %refused_again, label %fail, label %push
push:
  %block = phi ptr [ %cached, %reuse ], [ %new, %create ], [ %exact, %retry ]
  %latest_at = getelementptr %Heap, ptr %heap, i64 0, i32 2
  %latest = load i64, ptr %latest_at
  %serial = add i64 %latest, 1
  store i64 %serial, ptr %latest_at
  %size_at = getelementptr %Block, ptr %block, i64 0, i32 2
  %serial_at = getelementptr %Block, ptr %block, i64 0, i32 3
  store i64 %bytes, ptr %size_at
  store i64 %serial, ptr %serial_at
  %live = load ptr, ptr %heap
  store ptr %live, ptr %block
  store ptr %block, ptr %heap
  %data = call ptr @data_of(ptr %block)
  ret ptr %data
fail:
  ret ptr null
}

define i64 @prong_heap_mark(ptr %heap) nounwind {
  %latest_at = getelementptr %Heap, ptr %heap, i64 0, i32 2
  %latest = load i64, ptr %latest_at
  ret i64 %latest
}

; Free each block allocated since `mark` that holds none of the `keep_count` addresses at `keep`.
define void @prong_heap_release(ptr %heap, i64 %mark, ptr %keep, i64 %keep_count) nounwind {
entry:
  %cache = getelementptr %Heap, ptr %heap, i64 0, i32 1
  br label %walk
walk:
  %link = phi ptr [ %heap, %entry ], [ %block, %compare ], [ %link, %drop ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %bound, label %date
date:
  %serial_at = getelementptr %Block, ptr %block, i64 0, i32 3
  %serial = load i64, ptr %serial_at
  %older = icmp ule i64 %serial, %mark
  br i1 %older, label %bound, label %scan
scan:
  %index = phi i64 [ 0, %date ], [ %next_index, %compare ]
  %more = icmp slt i64 %index, %keep_count
  br i1 %more, label %compare, label %drop
compare:
  %address_at = getelementptr i64, ptr %keep, i64 %index
  %address = load i64, ptr %address_at
  %next_index = add i64 %index, 1
  %kept = call i1 @holds(ptr %block, i64 %address)
  br i1 %kept, label %walk, label %scan
drop:
  %after = load ptr, ptr %block
  store ptr %after, ptr %link
  %cached = load ptr, ptr %cache
  store ptr %cached, ptr %block
  store ptr %block, ptr %cache
  %capacity_at = getelementptr %Block, ptr %block, i64 0, i32 1
  %capacity = load i64, ptr %capacity_at
  call void @count_cached(ptr %heap, i64 1, i64 %capacity)
  br label %walk
bound:
  %count_at = getelementptr %Heap, ptr %heap, i64 0, i32 3
  %count = load i64, ptr %count_at
  %crowded = icmp ugt i64 %count, $cached_blocks
  br i1 %crowded, label %evict, label %done
evict:
  call void @trim(ptr %heap, i64 9223372036854775807)
  br label %done
done:
  ret void
}

; The start of the live block that holds `address`, with its size written to `size_out`; or null.
define ptr @prong_heap_find(ptr %heap, i64 %address, ptr %size_out) nounwind {
entry:
  br label %walk
walk:
  %link = phi ptr [ %heap, %entry ], [ %block, %compare ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %absent, label %compare
compare:
  %inside = call i1 @holds(ptr %block, i64 %address)
  br i1 %inside, label %found, label %walk
found:
  %size_at = getelementptr %Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size_at
  store i64 %size, ptr %size_out
  %data = call ptr @data_of(ptr %block)
  ret ptr %data
absent:
  ret ptr null
}

define internal ptr @data_of(ptr %block) alwaysinline nounwind {
  %data_at = getelementptr %Block, ptr %block, i64 0, i32 4
  %data = load ptr, ptr %data_at
  ret ptr %data
}

; The end counts as inside: an empty view may point there.
define internal i1 @holds(ptr %block, i64 %address) nounwind {
  %data = call ptr @data_of(ptr %block)
  %start = ptrtoint ptr %data to i64
  %offset = sub i64 %address, %start
  %size_at = getelementptr %Block, ptr %block, i64 0, i32 2
  %size = load i64, ptr %size_at
  %inside = icmp ule i64 %offset, %size
  ret i1 %inside
}

define internal void @count_cached(ptr %heap, i64 %blocks, i64 %bytes) nounwind {
  %count_at = getelementptr %Heap, ptr %heap, i64 0, i32 3
  %count = load i64, ptr %count_at
  %new_count = add i64 %count, %blocks
  store i64 %new_count, ptr %count_at
  %total_at = getelementptr %Heap, ptr %heap, i64 0, i32 4
  %total = load i64, ptr %total_at
  %new_total = add i64 %total, %bytes
  store i64 %new_total, ptr %total_at
  ret void
}

; Keep the most recently freed blocks that fit in `budget` bytes and in the cache's length; free the rest.
define internal void @trim(ptr %heap, i64 %budget) nounwind {
entry:
  %cache = getelementptr %Heap, ptr %heap, i64 0, i32 1
  br label %walk
walk:
  %link = phi ptr [ %cache, %entry ], [ %block, %measure ], [ %link, %drop ]
  %count = phi i64 [ 0, %entry ], [ %count_with, %measure ], [ %count, %drop ]
  %total = phi i64 [ 0, %entry ], [ %total_with, %measure ], [ %total, %drop ]
  %block = load ptr, ptr %link
  %none = icmp eq ptr %block, null
  br i1 %none, label %done, label %measure
measure:
  %capacity_at = getelementptr %Block, ptr %block, i64 0, i32 1
  %capacity = load i64, ptr %capacity_at
  %count_with = add i64 %count, 1
  %total_with = add i64 %total, %capacity
  %few = icmp ule i64 %count_with, $cached_blocks
  %light = icmp sle i64 %total_with, %budget
  %stays = and i1 %few, %light
  br i1 %stays, label %walk, label %drop
drop:
  %after = load ptr, ptr %block
  store ptr %after, ptr %link
  call void @free_block(ptr %heap, ptr %block)
  br label %walk
done:
  %count_at = getelementptr %Heap, ptr %heap, i64 0, i32 3
  %total_at = getelementptr %Heap, ptr %heap, i64 0, i32 4
  store i64 %count, ptr %count_at
  store i64 %total, ptr %total_at
  ret void
}
