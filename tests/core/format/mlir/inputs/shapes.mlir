!ints = !torch.list<int>
func.func @flatten(%x: !torch.vtensor<[?,3,2],f32>) -> (!torch.tensor, !torch.tensor) {
  %none = torch.constant.none
  %no = torch.constant.bool false
  %0 = torch.constant.int 0
  %1 = torch.constant.int 1
  %sizes = torch.aten.size %x : !torch.vtensor<[?,3,2],f32> -> !ints
  %rows = torch.aten.slice.t %sizes, %none, %1, %1 : !ints, !torch.none, !torch.int, !torch.int -> !ints
  %most = torch.prim.max.self_int %sizes : !ints -> !torch.int
  %rest = torch.aten.neg.int %1 : !torch.int -> !torch.int
  %same = torch.aten.append.t %rows, %rest : !ints, !torch.int -> !ints
  %flat = torch.aten.view %x, %rows : !torch.vtensor<[?,3,2],f32>, !ints -> !torch.tensor
  %more = torch.aten.mul.left_t %rows, %1 : !ints, !torch.int -> !ints
  torch.aten.insert.t %more, %0, %most : !ints, !torch.int, !torch.int
  %all = torch.aten.tensor %more, %none, %none, %no : !ints, !torch.none, !torch.none, !torch.bool -> !torch.tensor
  return %flat, %all : !torch.tensor, !torch.tensor
}
