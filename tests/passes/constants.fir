// RUN: opt --passes constants,simplify,dead-code

extern fn @never()
extern fn @more() -> i8

// `mode` would change only in a block that runs once it has changed.
// CHECK: fn @stays
// CHECK-NOT: @never
// CHECK: const 1
// CHECK: return
fn @stays() -> i64 {
  entry:
    %one = const 1
    jump again(%one)
  again(%mode):
    %same = eq %mode, %one
    branch %same, next(%mode), change
  change:
    call @never()
    %two = const 2
    jump next(%two)
  next(%kept):
    %go: i8 = call @more()
    branch %go, again(%kept), done
  done:
    return %kept
}
