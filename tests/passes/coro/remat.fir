// RUN: opt --passes abi,remat,layout
// %next is computed again from %n, which is kept anyway.

// CHECK-COUNT-1: field
// CHECK: suspend start
// CHECK: add
gen fn @probe(%n) yields(i64, i64) {
  entry:
    %one = const 1
    %next = add %n, %one
    suspend start -> resume started, destroy gone
  started:
    suspend yield(%n, %next) -> resume done, destroy closed
  done:
    return
  gone:
    destroyed
  closed:
    destroyed
}
