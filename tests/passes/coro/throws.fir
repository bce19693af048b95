// RUN: opt --passes throws

// CHECK: fn @ping(...i64) {
// CHECK-NOT: invoke
fn @ping(%n) throws {
  entry:
    invoke @ping(%n) -> ok done, error failed
  done:
    return
  failed(%error):
    throw %error
}

// CHECK: fn @fails(...) throws
fn @fails(%error) throws {
  entry:
    throw %error
}
