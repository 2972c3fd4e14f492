!row = !torch.vtensor<[2],f32>
!count = !torch.int
func.func @loops(%rows: !torch.vtensor<[?,2],f32>) -> (!row, !row, !row, !count) {
  %true = torch.constant.bool true
  %false = torch.constant.bool false
  %int0 = torch.constant.int 0
  %int1 = torch.constant.int 1
  %int2 = torch.constant.int 2
  %int20 = torch.constant.int 20
  %most = torch.constant.int 9223372036854775807
  %start = torch.vtensor.literal(dense<[1.0, 2.0]> : tensor<2xf32>) : !row
  %count = torch.aten.size.int %rows, %int0 : !torch.vtensor<[?,2],f32>, !count -> !count
  %counted = torch.prim.Loop %count, %true, init(%start) {
  ^bb0(%i: !count, %sum: !row):
    %more = torch.aten.add.Scalar %sum, %i, %int1 : !row, !count, !count -> !row
    torch.prim.Loop.condition %true, iter(%more : !row)
  } : (!count, !torch.bool, !row) -> !row
  %doubled:2 = torch.prim.Loop %most, %true, init(%start, %int1) {
  ^bb0(%i: !count, %x: !row, %power: !count):
    %twice = torch.aten.mul.Scalar %x, %int2 : !row, !count -> !row
    %next = torch.aten.mul.int %power, %int2 : !count, !count -> !count
    %again = torch.aten.lt.int %next, %int20 : !count, !count -> !torch.bool
    torch.prim.Loop.condition %again, iter(%twice, %next : !row, !count)
  } : (!count, !torch.bool, !row, !count) -> (!row, !count)
  %skipped = "torch.prim.Loop"(%most, %false, %start) ({
  ^bb0(%i: !count, %x: !row):
    %negated = "torch.aten.neg"(%x) : (!row) -> !row
    "torch.prim.Loop.condition"(%true, %negated) : (!torch.bool, !row) -> ()
  }) : (!count, !torch.bool, !row) -> !row
  return %counted, %doubled#0, %skipped, %doubled#1 : !row, !row, !row, !count
}
