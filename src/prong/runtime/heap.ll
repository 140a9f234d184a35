; A stack-like heap for arrays whose size is known only at run time. heap.py fills in the dollar names.
;
; Each block comes from malloc and is on exactly one of two lists, newest first: live or cached. Live blocks carry
; rising serial numbers and a mark is the latest of them, so the blocks allocated since a mark are a prefix of the live
; list, whatever was released in between. One thread uses a heap at a time, so nothing is atomic.
;
; A new block has half as much room again as was asked for. A loop whose sizes creep up therefore calls malloc only
; once for each 50% of growth; the pages that it does not touch cost nothing.

; All zeros is an empty heap.
%Heap = type {
  ptr,  ; 0 live blocks
  ptr,  ; 1 cached blocks
  i64,  ; 2 the latest serial number
  i64,  ; 3 how many blocks are cached
  i64   ; 4 their total capacity
}

; A block's header, in the 64 bytes before its data. It keeps one block's end apart from the next one's start.
%Block = type {
  ptr,  ; 0 the next block of the list; being first, a block's address is also that of its link
  i64,  ; 1 capacity
  i64,  ; 2 the bytes asked for
  i64   ; 3 serial number
}

@prong_sweeper = external global i64  ; the bytes taken lately: see sweeper.py

declare void @free(ptr)
declare i32 @madvise(ptr, i64, i32)
declare i32 @posix_memalign(ptr, i64, i64)

; A distinct block of `bytes` bytes, aligned to 64, or null.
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
  %enough = icmp uge i64 %capacity, %bytes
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
  %half = lshr i64 %bytes, 1
  %slack = add i64 %half, 256
  %generous = add i64 %bytes, %slack
  %new = call ptr @new_block(i64 %generous)
  %refused = icmp eq ptr %new, null
  br i1 %refused, label %retry, label %push
retry:
  ; Memory is short: give back the cache and do without the slack.
  call void @trim(ptr %heap, i64 0)
  %exact = call ptr @new_block(i64 %bytes)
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
  %data = getelementptr i8, ptr %block, i64 64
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

; Free every live block of `count` adjacent heaps, and leave at most `budget` bytes in all their caches together.
define void @prong_heap_reset(ptr %heaps, i64 %count, i64 %budget) nounwind {
entry:
  br label %next
next:
  %index = phi i64 [ 0, %entry ], [ %next_index, %charge ]
  %left = phi i64 [ %budget, %entry ], [ %still_left, %charge ]
  %more = icmp slt i64 %index, %count
  br i1 %more, label %release, label %done
release:
  %heap = getelementptr [$heap_bytes x i8], ptr %heaps, i64 %index
  call void @prong_heap_release(ptr %heap, i64 0, ptr null, i64 0)
  %total_at = getelementptr %Heap, ptr %heap, i64 0, i32 4
  %total = load i64, ptr %total_at
  %over = icmp sgt i64 %total, %left
  br i1 %over, label %evict, label %charge
evict:
  call void @trim(ptr %heap, i64 %left)
  br label %charge
charge:
  %kept = load i64, ptr %total_at
  %still_left = sub i64 %left, %kept
  %next_index = add i64 %index, 1
  br label %next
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
  %data = getelementptr i8, ptr %block, i64 64
  ret ptr %data
absent:
  ret ptr null
}

; The end counts as inside: an empty view may point there.
define internal i1 @holds(ptr %block, i64 %address) nounwind {
  %data = getelementptr i8, ptr %block, i64 64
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

; Keep the most recently freed blocks that fit in `budget` bytes and in the cache's length; return the rest to malloc.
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
  call void @free(ptr %block)
  br label %walk
done:
  %count_at = getelementptr %Heap, ptr %heap, i64 0, i32 3
  %total_at = getelementptr %Heap, ptr %heap, i64 0, i32 4
  store i64 %count, ptr %count_at
  store i64 %total, ptr %total_at
  ret void
}

; A block from malloc, on no list, or null. Its capacity is more than `bytes`, so never 0.
define internal ptr @new_block(i64 %bytes) nounwind {
entry:
  %out = alloca ptr
  %filled = or i64 %bytes, 63
  %capacity = add i64 %filled, 1
  %length = add i64 %capacity, 64
  %error = call i32 @posix_memalign(ptr %out, i64 64, i64 %length)
  %failed = icmp ne i32 %error, 0
  br i1 %failed, label %fail, label %record
record:
  %block = load ptr, ptr %out
  %capacity_at = getelementptr %Block, ptr %block, i64 0, i32 1
  store i64 %capacity, ptr %capacity_at
  atomicrmw add ptr @prong_sweeper, i64 %capacity monotonic
  %large = icmp uge i64 %capacity, 4194304
  br i1 %large, label %advise, label %done
advise:
  ; Huge pages save page faults and TLB misses. The advice covers the block's whole pages, and may be refused.
  %start = ptrtoint ptr %block to i64
  %negated = sub i64 0, %start
  %skipped = urem i64 %negated, $page_bytes
  %first_page = getelementptr i8, ptr %block, i64 %skipped
  %rest = sub i64 %length, %skipped
  %pages = and i64 %rest, -$page_bytes
  call i32 @madvise(ptr %first_page, i64 %pages, i32 $huge_page_advice)
  br label %done
done:
  ret ptr %block
fail:
  ret ptr null
}
