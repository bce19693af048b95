// RUN: opt --passes inline-late

fn @allocate(%size) -> i64 role(allocate) inline {
  entry:
    %heap = worker
    %block = load [%heap]
    return %block
}

fn @leaves(%frame) inline {
  entry:
    %next = load [%frame]
    tail_call %next(%frame) as fn(i64)
}

// A function with a role is inlined now, but never one whose tail call would take its caller's place.
// CHECK: fn @user
// CHECK-NOT: call @allocate
// CHECK: call @leaves
fn @user(%size) -> i64 {
  entry:
    %p = call @allocate(%size)
    call @leaves(%p)
    return %p
}
