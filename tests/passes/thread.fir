// RUN: opt --passes tidy

extern fn @consume(i64)

// An inlined function's `Option` never exists.
// CHECK: fn @option
// CHECK-COUNT-1: branch
// CHECK-NOT: switch
fn @option(%c: i8, %x) {
  entry:
    %zero = const 0
    %one = const 1
    branch %c, some, none
  some:
    call @consume(%one)
    jump returned(%one, %x)
  none:
    jump returned(%zero, %zero)
  returned(%tag, %payload):
    switch %tag, done, use
  use:
    call @consume(%payload)
    jump done
  done:
    return
}

// A fused generator with two yields: its state and its switch go.
// CHECK: fn @fused
// CHECK-NOT: switch
// CHECK-COUNT-1: branch
fn @fused(%n) {
  entry:
    %zero = const 0
    %one = const 1
    %two = const 2
    jump resume(%zero, %zero)
  resume(%state, %i):
    switch %state, test(%zero), second, step
  test(%j):
    %more = lt %j, %n
    branch %more, yielded(%one, %j, %j), done
  second:
    %negative = sub %zero, %i
    jump yielded(%two, %i, %negative)
  step:
    %next = add %i, %one
    jump test(%next)
  yielded(%new_state, %new_i, %value):
    call @consume(%value)
    jump resume(%new_state, %new_i)
  done:
    return
}

// A suspend point is never copied.
// CHECK: fn @suspends
// CHECK-COUNT-1: suspend park
// CHECK-COUNT-2: branch
async fn @suspends(%c: i8, %x) {
  entry:
    %zero = const 0
    %one = const 1
    branch %c, wait(%zero), other
  other:
    call @consume(%x)
    jump wait(%one)
  wait(%tag):
    suspend park -> resume later, destroy gone
  later:
    switch %tag, done, use
  use:
    call @consume(%x)
    jump done
  done:
    return
  gone:
    destroyed
}

// `a || b || c` is three branches, with no flag passed between them.
// CHECK: fn @short_circuit
// CHECK-NOT: : i8)
// CHECK: return
fn @short_circuit(%p, %a: i8, %x) {
  entry:
    branch %a, second(%a), test_b
  test_b:
    %b: i8 = load [%p]
    jump second(%b)
  second(%a_or_b: i8):
    branch %a_or_b, third(%a_or_b), test_c
  test_c:
    %c: i8 = load [%p + 1]
    jump third(%c)
  third(%any: i8):
    branch %any, yes, done
  yes:
    call @consume(%x)
    jump done
  done:
    return
}
