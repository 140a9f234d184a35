; The host's memory for the heap of heap.ll.

@prong_sweeper = external global i64  ; the bytes taken lately: see sweeper.py

declare void @free(ptr)
declare i32 @madvise(ptr, i64, i32)
declare i32 @posix_memalign(ptr, i64, i64)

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

; A block from malloc, on no list, or null. Its header takes the 64 bytes before its data.
define internal ptr @new_block(ptr %heap, i64 %bytes) nounwind {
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
  %data_at = getelementptr %Block, ptr %block, i64 0, i32 4
  %data = getelementptr i8, ptr %block, i64 64
  store ptr %data, ptr %data_at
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

define internal void @free_block(ptr %heap, ptr %block) nounwind {
  call void @free(ptr %block)
  ret void
}

define internal void @make_room(ptr %heap) nounwind {
  call void @trim(ptr %heap, i64 0)
  ret void
}
