// RUN: opt --passes inline

extern fn @allocate(i64) -> i64 role(allocate)
extern fn @free(i64, i64) role(free)
extern fn @keep(i64)

fn @drop(%object) {
  entry:
    %size = const 16
    call @free(%object, %size)
    return
}

// CHECK: fn @local
// CHECK-NOT: call
// CHECK-NOT: retain
// CHECK: return %x
fn @local(%x) -> i64 {
  entry:
    %size = const 16
    %one = const 1
    %object = call @allocate(%size)
    store count [%object], %one
    store fixed [%object + 8], %x
    retain %object
    %count = load count [%object]
    release %object with @drop
    %y = load fixed [%object + 8]
    release %object with @drop
    return %y
}

// CHECK: fn @escapes
// CHECK: call @allocate
// CHECK: release
fn @escapes() {
  entry:
    %size = const 16
    %one = const 1
    %object = call @allocate(%size)
    store count [%object], %one
    call @keep(%object)
    release %object with @drop
    return
}
