// RUN: opt --passes unroll

// The body stands four times in the unrolled loop, and once after it.
// CHECK: fn @sum
// CHECK-COUNT-5: xor
fn @sum(%n) -> i64 {
  entry:
    %zero = const 0
    %one = const 1
    %seven = const 7
    jump again(%zero, %zero)
  again(%i, %sum):
    %product = mul %i, %seven
    %mixed = xor %sum, %product
    %next = add %i, %one
    %more = lt %next, %n
    branch %more, again(%next, %mixed), done
  done:
    return %mixed
}
