; The host's memory for the heap of heap.ll.

@prong_sweeper = external global i64  ; the bytes taken lately: see sweeper.py
@prong_none_hash = external constant i64

declare ptr @memset(ptr, i32, i64)
declare void @prong_free_block(ptr)
declare ptr @prong_new_block(i64)
declare ptr @prong_reserve(i64, i64)
declare void @prong_unreserve(ptr)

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
  %base_at = getelementptr i8, ptr %heaps, i64 $base_at
  %base = load ptr, ptr %base_at
  %unused = icmp eq ptr %base, null
  br i1 %unused, label %end, label %empty_objects
empty_objects:
  %top_at = getelementptr i8, ptr %base, i64 $top
  %pages = load i64, ptr %top_at
  %used = mul i64 %pages, $page
  %roots_at = getelementptr i8, ptr %heaps, i64 $roots_at
  store i64 0, ptr %roots_at
  %state = getelementptr i8, ptr %base, i64 $state
  call ptr @memset(ptr %state, i32 0, i64 $state_bytes)
  %allowed = mul i64 %budget, $object_share
  %stays = icmp slt i64 %used, %allowed
  br i1 %stays, label %end, label %free_objects
free_objects:
  call void @prong_unreserve(ptr %base)
  store ptr null, ptr %base_at
  br label %end
end:
  ret void
}

; The object heap of these heaps, or null. It is a range as large as the system will promise, with few pages touched.
define ptr @prong_heap_objects(ptr %heaps) nounwind {
entry:
  %base_at = getelementptr i8, ptr %heaps, i64 $base_at
  %known = load ptr, ptr %base_at
  %absent = icmp eq ptr %known, null
  br i1 %absent, label %ask, label %done
ask:
  %pages = phi i64 [ $most_pages, %entry ], [ %half, %ask ]
  %with_state = add i64 %pages, 1
  %bytes = mul i64 %with_state, $bytes_for_a_page
  %base = call ptr @prong_reserve(i64 %bytes, i64 $page)
  %half = lshr i64 %pages, 1
  %refused = icmp eq ptr %base, null
  %may_halve = icmp ugt i64 %half, 64
  %again = and i1 %refused, %may_halve
  br i1 %again, label %ask, label %answered
answered:
  br i1 %refused, label %done, label %record
record:
  store ptr %base, ptr %base_at
  store i64 %pages, ptr %base
  %none_hash_at = getelementptr i64, ptr %base, i64 1
  %none_hash = load i64, ptr @prong_none_hash
  store i64 %none_hash, ptr %none_hash_at
  %state = getelementptr i8, ptr %base, i64 $state
  call ptr @memset(ptr %state, i32 0, i64 $state_bytes)
  br label %done
done:
  %result = phi ptr [ %known, %entry ], [ null, %answered ], [ %base, %record ]
  ret ptr %result
}

; A block on no list, or null. Its header takes the 64 bytes before its data.
define internal ptr @new_block(ptr %heap, i64 %bytes) nounwind {
entry:
  %filled = or i64 %bytes, 63
  %capacity = add i64 %filled, 1
  %length = add i64 %capacity, 64
  %block = call ptr @prong_new_block(i64 %length)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %fail, label %record
record:
  %capacity_at = getelementptr %Block, ptr %block, i64 0, i32 1
  store i64 %capacity, ptr %capacity_at
  %data_at = getelementptr %Block, ptr %block, i64 0, i32 4
  %data = getelementptr i8, ptr %block, i64 64
  store ptr %data, ptr %data_at
  atomicrmw add ptr @prong_sweeper, i64 %capacity monotonic
  ret ptr %block
fail:
  ret ptr null
}

define internal void @free_block(ptr %heap, ptr %block) nounwind {
  call void @prong_free_block(ptr %block)
  ret void
}

define internal void @make_room(ptr %heap) nounwind {
  call void @trim(ptr %heap, i64 0)
  ret void
}
