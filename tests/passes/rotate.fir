// RUN: opt --passes rotate

extern fn @work(i64)

// CHECK: fn @up_to
// CHECK: branch
// CHECK: call @work
// CHECK-NOT: jump
// CHECK: branch
fn @up_to(%from, %n) {
  entry:
    jump again(%from)
  again(%i):
    %more = lt %i, %n
    branch %more, body, done
  body:
    call @work(%i)
    %one = const 1
    %next = add %i, %one
    jump again(%next)
  done:
    return
}

// An inclusive range steps before its test, so that it too takes one branch.
// CHECK: fn @through
// CHECK: call @work
// CHECK: add
// CHECK: branch
// CHECK-NOT: jump
fn @through(%from, %last) {
  entry:
    jump again(%from)
  again(%i):
    call @work(%i)
    %is_last = eq %i, %last
    branch %is_last, done, step
  step:
    %one = const 1
    %next = add %i, %one
    jump again(%next)
  done:
    return
}
