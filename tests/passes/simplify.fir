// RUN: opt --passes simplify,dead-code

data $closure = "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", @double at 8

// CHECK: fn @double
// CHECK: shl
fn @double(%x) -> i64 {
  entry:
    %two = const 2
    %y = mul %two, %x
    return %y
}

// CHECK: fn @next_element
// CHECK: load value [... + 32]
fn @next_element(%array, %i) -> i64 {
  entry:
    %one = const 1
    %eight = const 8
    %header = const 24
    %j = add %i, %one
    %offset = mul %j, %eight
    %items = add %array, %header
    %address = add %items, %offset
    %x = load value [%address]
    return %x
}

// A constant closure is not counted, and its function is known.
// CHECK: fn @calls_constant
// CHECK-NOT: retain
// CHECK-NOT: load
// CHECK: call @double
fn @calls_constant(%x) -> i64 {
  entry:
    %f = address $closure
    retain %f
    %code = load fixed [%f + 8]
    %y = call %code(%x) as fn(i64) -> i64
    return %y
}

// Parameters that only pass one value round go, even in a loop with two entries.
// CHECK: fn @cycle
// CHECK-NOT: ):
// CHECK: return %x
fn @cycle(%x, %c: i8, %p) -> i64 {
  entry:
    branch %c, left(%x), right(%x)
  left(%a):
    %d: i8 = load [%p]
    branch %d, right(%a), done
  right(%b):
    store [%p], %b
    jump left(%b)
  done:
    return %a
}

// Adding zero is not the identity on floats: it changes -0.0.
// CHECK: fn @float_zero
// CHECK: add
fn @float_zero(%x: f64) -> f64 {
  entry:
    %zero = const 0.0
    %y: f64 = add %x, %zero
    return %y
}
