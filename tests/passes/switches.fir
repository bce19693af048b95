// RUN: opt --passes switches

// CHECK: fn @dense
// CHECK-NOT: eq
// CHECK: below
// CHECK: switch
fn @dense(%x) -> i64 {
  test0:
    %k0 = const 3
    %is0 = eq %x, %k0
    branch %is0, done(%k0), test1
  test1:
    %k1 = const 4
    %is1 = eq %x, %k1
    branch %is1, done(%k1), test2
  test2:
    %k2 = const 6
    %is2 = eq %x, %k2
    branch %is2, done(%k2), test3
  test3:
    %k3 = const 9
    %is3 = eq %x, %k3
    branch %is3, done(%k3), test4
  test4:
    %k4 = const 5
    %is4 = eq %x, %k4
    branch %is4, done(%k4), test5
  test5:
    return %x
  done(%found):
    return %found
}

// CHECK: fn @sparse
// CHECK-NOT: switch
fn @sparse(%x) -> i64 {
  test0:
    %k0 = const 3
    %is0 = eq %x, %k0
    branch %is0, done(%k0), test1
  test1:
    %k1 = const 4
    %is1 = eq %x, %k1
    branch %is1, done(%k1), test2
  test2:
    %k2 = const 6
    %is2 = eq %x, %k2
    branch %is2, done(%k2), test3
  test3:
    %k3 = const 900
    %is3 = eq %x, %k3
    branch %is3, done(%k3), test4
  test4:
    %k4 = const 5
    %is4 = eq %x, %k4
    branch %is4, done(%k4), test5
  test5:
    return %x
  done(%found):
    return %found
}
