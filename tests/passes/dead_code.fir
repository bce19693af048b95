// RUN: opt --passes dead-code

// CHECK: fn @unused
// CHECK-NOT: slot
// CHECK-NOT: store
// CHECK-NOT: mul
// CHECK: black_box
fn @unused(%i, %p) {
    slot slot0: size 800 align 8
  entry:
    jump again(%i)
  again(%power):
    %buffer = address slot0
    %element = add %buffer, %i
    store value [%element], %power
    %next = mul %power, %i
    %kept = black_box %i
    %go: i8 = load [%p]
    branch %go, again(%next), done
  done:
    return
}
