func.func @main(%x: !torch.vtensor<[?,3],f32>) -> (!torch.vtensor<[?],f32>) {
  %0 = torch.constant.float 0.25
  %scaled = torch.aten.mul.Scalar %x, %0 : !torch.vtensor<[?,3],f32>, !torch.float -> !torch.vtensor<[?,3],f32>
  %root = torch.aten.relu %scaled : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
  %1 = torch.constant.int 0
  %2 = torch.prim.ListConstruct %1 : (!torch.int) -> !torch.list<int>
  %3 = torch.constant.bool false
  %4 = torch.constant.none
  %total = torch.aten.sum.dim_IntList %root, %2, %3, %4 : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool, !torch.none -> !torch.vtensor<[3],f32>
  %5 = torch.constant.int 1
  %shifted = torch.aten.sub.Tensor %x, %total, %5 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[3],f32>, !torch.int -> !torch.vtensor<[?,3],f32>
  %6 = torch.prim.ListConstruct %5 : (!torch.int) -> !torch.list<int>
  %y = torch.aten.amax %shifted, %6, %3 : !torch.vtensor<[?,3],f32>, !torch.list<int>, !torch.bool -> !torch.vtensor<[?],f32>
  return %y : !torch.vtensor<[?],f32>
}
// tgdb.input %x randint<1, 1, 9> : tensor<4x3xf32>
