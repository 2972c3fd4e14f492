func.func private @twice(%x: !torch.vtensor<[?,6],f32>) -> !torch.vtensor<[?,6],f32> {
  %int2 = torch.constant.int 2
  %0 = torch.aten.mul.Scalar %x, %int2 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.vtensor<[?,6],f32>
  return %0 : !torch.vtensor<[?,6],f32>
}
func.func @forward(%arg0: !torch.vtensor<[?,?],f32>, %arg1: !torch.vtensor<[11,6],f32>, %ids: !torch.vtensor<[40],si64>) -> (!torch.vtensor<[?],f32>, !torch.vtensor<[?,3],f32>, !torch.vtensor<[40,6],f32>, !torch.int) {
  %int0 = torch.constant.int 0
  %int1 = torch.constant.int 1
  %int-1 = torch.constant.int -1
  %int3 = torch.constant.int 3
  %int6 = torch.constant.int 6
  %false = torch.constant.bool false
  %0 = torch.aten.mm %arg0, %arg1 : !torch.vtensor<[?,?],f32>, !torch.vtensor<[11,6],f32> -> !torch.vtensor<[?,6],f32>
  %1 = call @twice(%0) : (!torch.vtensor<[?,6],f32>) -> !torch.vtensor<[?,6],f32>
  %rows = torch.aten.size.int %1, %int0 : !torch.vtensor<[?,6],f32>, !torch.int -> !torch.int
  %count = torch.aten.mul.int %rows, %int6 : !torch.int, !torch.int -> !torch.int
  %2 = torch.prim.ListConstruct %count : (!torch.int) -> !torch.list<int>
  %3 = torch.aten.t %1 : !torch.vtensor<[?,6],f32> -> !torch.vtensor<[6,?],f32>
  %flat = torch.aten.view %3, %2 : !torch.vtensor<[6,?],f32>, !torch.list<int> -> !torch.vtensor<[?],f32>
  %4 = torch.aten.split.Tensor %1, %int3, %int1 : !torch.vtensor<[?,6],f32>, !torch.int, !torch.int -> !torch.list<vtensor>
  %5:2 = torch.prim.ListUnpack %4 : !torch.list<vtensor> -> !torch.vtensor<[?,3],f32>, !torch.vtensor<[?,3],f32>
  %many = torch.aten.gt.int %rows, %int1 : !torch.int, !torch.int -> !torch.bool
  %half = torch.prim.If %many -> (!torch.vtensor<[?,3],f32>) {
    %6 = torch.aten.relu %5#1 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
    torch.prim.If.yield %6 : !torch.vtensor<[?,3],f32>
  } else {
    torch.prim.If.yield %5#0 : !torch.vtensor<[?,3],f32>
  }
  %words = torch.aten.embedding %arg1, %ids, %int-1, %false, %false : !torch.vtensor<[11,6],f32>, !torch.vtensor<[40],si64>, !torch.int, !torch.bool, !torch.bool -> !torch.vtensor<[40,6],f32>
  return %flat, %half, %words, %count : !torch.vtensor<[?],f32>, !torch.vtensor<[?,3],f32>, !torch.vtensor<[40,6],f32>, !torch.int
}
