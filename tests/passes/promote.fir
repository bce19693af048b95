// RUN: opt --passes promote

// Each field of a slot becomes a value, with a parameter only where two stores meet.
// CHECK: fn @fields
// CHECK-NOT: slot
// CHECK: (%pair...):
// CHECK: add %a...%pair
fn @fields(%c: i8, %a, %b) -> i64 {
    var pair: int
    slot slot0: size 16 align 8 holds pair
  entry:
    %p = address slot0
    %eight = const 8
    %q = add %p, %eight
    store value [%p], %a
    store value [%q], %a
    branch %c, change, join
  change:
    store value [%p + 8], %b
    jump join
  join:
    touch %p
    %x = load value [%p]
    %y = load value [%q]
    %sum = add %x, %y
    return %sum
}

// A small copy becomes loads, and a float read as an integer is converted.
// CHECK: fn @copies
// CHECK-NOT: slot
// CHECK: load value [%from... + 8]
// CHECK: bitcast %f
fn @copies(%from, %f: f64) -> i64 {
    slot slot0: size 16 align 8
  entry:
    %p = address slot0
    copy %p, %from size 16
    store value [%p], %f
    %bits = load value [%p]
    return %bits
}

extern fn @keep(i64)

// CHECK: fn @escapes
// CHECK: slot slot0
// CHECK: load
fn @escapes(%a) -> i64 {
    slot slot0: size 8 align 8
  entry:
    %p = address slot0
    store value [%p], %a
    call @keep(%p)
    %x = load value [%p]
    return %x
}
