// RUN: opt --passes strength

extern fn @work(i64)

// The quick way round adds. The way with a call multiplies afresh, so the product is not live across the call.
// CHECK: fn @sum
// CHECK-COUNT-1: mul
// CHECK: xor
// CHECK-NOT: mul
// CHECK: call @work
// CHECK-COUNT-1: mul
// CHECK: return
fn @sum(%from, %n) -> i64 {
  entry:
    %one = const 1
    %seven = const 7
    jump again(%from, %one)
  again(%i, %sum):
    %product = mul %i, %seven
    %mixed = xor %sum, %product
    %next = add %i, %one
    %is_usual = lt %mixed, %n
    branch %is_usual, again(%next, %mixed), slow
  slow:
    call @work(%i)
    %more = lt %next, %n
    branch %more, again(%next, %mixed), done
  done:
    return %mixed
}
