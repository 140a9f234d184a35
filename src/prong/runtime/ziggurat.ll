; The quick path of NumPy's ziggurats, for normal and exponential draws. It is taken 98 times in 100.
;
; NumPy's own branches on the sign of a normal, which is guessed wrong half the time. Any word that is not accepted at
; once goes to NumPy's function, through a generator that gives that word again and then defers to the real one.

%bitgen = type { ptr, ptr, ptr, ptr, ptr }  ; the state; the next u64, u32, double and raw word
%replay = type { ptr, i64, i1 }  ; the real generator, the word, and whether it is still to be given
%ziggurat = type { [256 x i64], [256 x double], ptr }  ; each layer's bound and width; NumPy's function

@prong_normal_layers = global %ziggurat zeroinitializer
@prong_exponential_layers = global %ziggurat zeroinitializer

@prong_pcg64 = global ptr null  ; the function of NumPy's usual generator, which is quicker written out

define internal i64 @next_word(ptr %generator) alwaysinline {
  %state = load ptr, ptr %generator
  %at = getelementptr %bitgen, ptr %generator, i64 0, i32 1
  %next = load ptr, ptr %at
  %usual = load ptr, ptr @prong_pcg64
  %is_usual = icmp eq ptr %next, %usual
  br i1 %is_usual, label %pcg64, label %other
pcg64:
  %sum.at = load ptr, ptr %state
  %step.at = getelementptr i128, ptr %sum.at, i64 1
  %old = load i128, ptr %sum.at, align 8
  %step = load i128, ptr %step.at, align 8
  %product = mul i128 %old, $multiplier
  %sum = add i128 %product, %step
  store i128 %sum, ptr %sum.at, align 8
  %upper = lshr i128 %sum, 64
  %high = trunc i128 %upper to i64
  %low = trunc i128 %sum to i64
  %folded = xor i64 %high, %low
  %turn = lshr i64 %high, 58
  %turned = call i64 @llvm.fshr.i64(i64 %folded, i64 %folded, i64 %turn)
  ret i64 %turned
other:
  %word = call i64 %next(ptr %state)
  ret i64 %word
}

declare i64 @llvm.fshr.i64(i64, i64, i64)

define internal i64 @replayed_word(ptr %replay) {
  %flag = getelementptr %replay, ptr %replay, i64 0, i32 2
  %is_first = load i1, ptr %flag
  store i1 false, ptr %flag
  br i1 %is_first, label %first, label %later
first:
  %at = getelementptr %replay, ptr %replay, i64 0, i32 1
  %word = load i64, ptr %at
  ret i64 %word
later:
  %real = load ptr, ptr %replay
  %another = call i64 @next_word(ptr %real)
  ret i64 %another
}

define internal double @replayed_double(ptr %replay) {
  %real = load ptr, ptr %replay
  %state = load ptr, ptr %real
  %at = getelementptr %bitgen, ptr %real, i64 0, i32 3
  %next = load ptr, ptr %at
  %value = call double %next(ptr %state)
  ret double %value
}

define internal double @in_numpy(ptr %layers, ptr %real, i64 %word) noinline cold {
  %replay = alloca %replay
  %generator = alloca %bitgen
  %with_real = insertvalue %replay { ptr null, i64 0, i1 true }, ptr %real, 0
  %with_word = insertvalue %replay %with_real, i64 %word, 1
  store %replay %with_word, ptr %replay
  %whole = insertvalue %bitgen { ptr null, ptr @replayed_word, ptr null, ptr @replayed_double, ptr null }, ptr %replay, 0
  store %bitgen %whole, ptr %generator
  %at = getelementptr %ziggurat, ptr %layers, i64 0, i32 2
  %function = load ptr, ptr %at
  %value = call double %function(ptr %generator)
  ret double %value
}

; `%sign` is the top bit of a word.
define internal double @draw(ptr %layers, ptr %generator, i64 %word, i64 %layer, i64 %size, i64 %sign) alwaysinline {
  %bound.at = getelementptr %ziggurat, ptr %layers, i64 0, i32 0, i64 %layer
  %bound = load i64, ptr %bound.at
  %is_inside = icmp ult i64 %size, %bound
  br i1 %is_inside, label %inside, label %outside
inside:
  %width.at = getelementptr %ziggurat, ptr %layers, i64 0, i32 1, i64 %layer
  %width = load double, ptr %width.at
  %real = sitofp i64 %size to double
  %magnitude = fmul double %real, %width
  %bits = bitcast double %magnitude to i64
  %signed = xor i64 %bits, %sign
  %value = bitcast i64 %signed to double
  ret double %value
outside:
  %other = tail call double @in_numpy(ptr %layers, ptr %generator, i64 %word)
  ret double %other
}

define double @prong_standard_normal(ptr %generator) {
  %word = call i64 @next_word(ptr %generator)
  %layer = and i64 %word, 255
  %above = lshr i64 %word, 8
  %sign = shl i64 %above, 63
  %rest = lshr i64 %word, 9
  %size = and i64 %rest, 4503599627370495
  %value = call double @draw(ptr @prong_normal_layers, ptr %generator, i64 %word, i64 %layer, i64 %size, i64 %sign)
  ret double %value
}

define double @prong_standard_exponential(ptr %generator) {
  %word = call i64 @next_word(ptr %generator)
  %above = lshr i64 %word, 3
  %layer = and i64 %above, 255
  %size = lshr i64 %word, 11
  %value = call double @draw(ptr @prong_exponential_layers, ptr %generator, i64 %word, i64 %layer, i64 %size, i64 0)
  ret double %value
}
