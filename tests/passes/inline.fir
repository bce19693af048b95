// RUN: opt --passes inline

extern fn @cleanup(i64)

async fn @wait(%x) -> i64 throws {
  entry:
    %zero = const 0
    %bad = lt %x, %zero
    branch %bad, fail, park
  fail:
    throw %x
  park:
    suspend park -> resume later, destroy gone
  later:
    return %x
  gone:
    call @cleanup(%x)
    destroyed
}

// The callee's suspend becomes the caller's, and its cleanup runs first.
// CHECK: fn @awaits
// CHECK-NOT: await @
// CHECK: suspend park
// CHECK: call @cleanup(%x
// CHECK: call @cleanup(%y
// CHECK: destroyed
async fn @awaits(%x, %y) -> i64 throws {
  entry:
    await @wait(%x) -> ok done, error failed, destroy gone
  done(%r):
    return %r
  failed(%e):
    throw %e
  gone:
    call @cleanup(%y)
    destroyed
}

fn @square(%x) -> i64 {
  entry:
    %y = mul %x, %x
    return %y
}

fn @apply(%f, %x) -> i64 {
  entry:
    %y = call %f(%x) as fn(i64) -> i64
    return %y
}

// CHECK: fn @passes_function
// CHECK-NOT: call
// CHECK: mul
fn @passes_function(%x) -> i64 {
  entry:
    %f = address @square
    %y = call @apply(%f, %x)
    return %y
}

fn @apart() noinline {
  entry:
    return
}

fn @rare() cold {
  entry:
    return
}

fn @allocate(%size) -> i64 role(allocate) inline {
  entry:
    return %size
}

// CHECK: fn @keeps_calls
// CHECK-COUNT-3: call @
fn @keeps_calls(%x) -> i64 {
  entry:
    call @apart()
    %p = call @allocate(%x)
    call @rare()
    return %p
}

// A small recursive function holds three levels of itself.
// CHECK: fn @depth
// CHECK-COUNT-3: load
// CHECK-COUNT-1: call @depth
fn @depth(%node) -> i64 {
  entry:
    %zero = const 0
    %leaf = eq %node, %zero
    branch %leaf, done(%zero), inner
  inner:
    %child = load value [%node]
    %below = call @depth(%child)
    %one = const 1
    %more = add %below, %one
    jump done(%more)
  done(%r):
    return %r
}
