// RUN: opt --passes dead-functions

// CHECK-NOT: unused
// CHECK-COUNT-1: fn @in_table
// CHECK-COUNT-1: fn @for_c

data $unused_text = "text"
data $table = "\0\0\0\0\0\0\0\0", @in_table at 0

extern fn @take(i64)

fn @start() role(start) {
  entry:
    %t = address $table
    call @take(%t)
    return
}

fn @in_table() {
  entry:
    return
}

fn @for_c() export(for_c) {
  entry:
    return
}

fn @unused() {
  entry:
    %t = address $unused_text
    call @take(%t)
    call @unused()
    return
}
