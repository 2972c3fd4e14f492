#map = loc("model.py":3:0)
!rows = !torch.vtensor<[?,3],f32>
func.func @forward(%x: !rows, %scale: !torch.float) -> !torch.vtensor<[?],f32> {
  %int0 = torch.constant.int 0
  %int3 = torch.constant.int 3
  %w = torch.vtensor.literal(dense<[1.0, 2.0, 3.0]> : tensor<3xf32>) : !torch.vtensor<[3],f32>
  %a = torch.aten.mul.Tensor %x, %w : !rows, !torch.vtensor<[3],f32> -> !rows loc(#map)
  %b = func.call @bent(%a) : (!rows) -> !rows
  %n = torch.aten.size.int %b, %int0 : !rows, !torch.int -> !torch.int
  %count = torch.aten.mul.int %n, %int3 : !torch.int, !torch.int -> !torch.int
  %shape = torch.prim.ListConstruct %count : (!torch.int) -> !torch.list<int>
  %loose = torch.tensor_static_info_cast %b : !rows to !torch.vtensor<[?,?],f32>
  %flat = torch.aten.view %loose, %shape : !torch.vtensor<[?,?],f32>, !torch.list<int> -> !torch.vtensor<[?],f32>
  %y = torch.aten.mul.Scalar %flat, %scale : !torch.vtensor<[?],f32>, !torch.float -> !torch.vtensor<[?],f32>
  return %y : !torch.vtensor<[?],f32>
}
func.func private @bent(%v: !rows) -> !rows {
  %t = torch.aten.relu %v : !rows -> !rows
  return %t : !rows
}
