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
