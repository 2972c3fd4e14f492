func.func @main(%x: !torch.vtensor<[?,3],f32>, %y: !torch.vtensor<[2,2],f32>) -> (!torch.vtensor<[?,3],f32>, !torch.vtensor<[2,2],f32>) {
  %0 = torch.aten.relu %x : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
  %1 = torch.operator "onnx.Softmax"(%0) {torch.onnx.axis = -1 : si64} : (!torch.vtensor<[?,3],f32>) -> !torch.vtensor<[?,3],f32>
  %2 = torch.aten.neg %1 : !torch.vtensor<[?,3],f32> -> !torch.vtensor<[?,3],f32>
  %3 = torch.aten.mm %y, %x : !torch.vtensor<[2,2],f32>, !torch.vtensor<[?,3],f32> -> !torch.vtensor<[2,2],f32>
  return %2, %3 : !torch.vtensor<[?,3],f32>, !torch.vtensor<[2,2],f32>
}
