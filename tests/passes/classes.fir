// RUN: opt --passes simplify,number

// A store to a header leaves the worker and variables alone.
// CHECK: fn @apart
// CHECK-COUNT-1: load worker
// CHECK: load value
// CHECK-NOT: load
fn @apart(%task, %variable) -> (i64, i64) {
  entry:
    %worker = worker
    %before = load [%worker + 8]
    %old = load value [%variable]
    store control [%task + 8], %before
    store control [%task + 16], %old
    %after = load [%worker + 8]
    %new = load value [%variable]
    return %after, %new
}

// Neither a word that nothing will look at is stored, nor one that a header holds already.
// CHECK: fn @needless
// CHECK-COUNT-1: store
fn @needless(%header, %state) {
  entry:
    %nothing = undefined
    store value [%header + 16], %nothing
    %old = load [%header + 8]
    %is_same = eq %old, %state
    branch %is_same, same, other
  same:
    store control [%header + 8], %state
    return
  other:
    store control [%header + 8], %state
    return
}
