func.func private @__torch__.Scale.forward(%self: !torch.nn.Module<"__torch__.Scale">, %x: !torch.tensor) -> !torch.tensor {
  %by = torch.prim.GetAttr %self["by"] : !torch.nn.Module<"__torch__.Scale"> -> !torch.tensor
  %y = torch.aten.mul.Tensor %x, %by : !torch.tensor, !torch.tensor -> !torch.tensor
  return %y : !torch.tensor
}
func.func private @__torch__.Net.forward(%self: !torch.nn.Module<"__torch__.Net">,
    %x: !torch.tensor {torch.type_bound = !torch.vtensor<[2],f32>}) -> !torch.tensor {
  %ones = torch.aten.sign %x : !torch.tensor -> !torch.tensor
  %a = torch.prim.GetAttr %self["a"] : !torch.nn.Module<"__torch__.Net"> -> !torch.nn.Module<"__torch__.Scale">
  %b = torch.prim.GetAttr %self["b"] : !torch.nn.Module<"__torch__.Net"> -> !torch.nn.Module<"__torch__.Scale">
  %0 = torch.prim.CallMethod %a["forward"] (%ones) : !torch.nn.Module<"__torch__.Scale">, (!torch.tensor) -> !torch.tensor
  %1 = torch.prim.CallMethod %b["forward"] (%0) : !torch.nn.Module<"__torch__.Scale">, (!torch.tensor) -> !torch.tensor
  %old = torch.prim.GetAttr %self["n"] : !torch.nn.Module<"__torch__.Net"> -> !torch.int
  %twice = torch.aten.add.int %old, %old : !torch.int, !torch.int -> !torch.int
  torch.prim.SetAttr %self["n"] = %twice : !torch.nn.Module<"__torch__.Net">, !torch.int
  %n = torch.prim.GetAttr %self["n"] : !torch.nn.Module<"__torch__.Net"> -> !torch.int
  %2 = torch.aten.abs %1 : !torch.tensor -> !torch.tensor
  %3 = torch.aten.mul.Scalar %2, %n : !torch.tensor, !torch.int -> !torch.tensor
  return %3 : !torch.tensor
}
torch.class_type @__torch__.Scale {
  torch.attr private "by" : !torch.tensor
  torch.method private "forward", @__torch__.Scale.forward
}
torch.class_type @__torch__.Net {
  torch.attr private "n" : !torch.int
  torch.attr private "a" : !torch.nn.Module<"__torch__.Scale">
  torch.attr private "b" : !torch.nn.Module<"__torch__.Scale">
  torch.method "forward", @__torch__.Net.forward
}
%0 = torch.tensor.literal(dense<[2.0, 3.0]> : tensor<2xf32>) : !torch.tensor<[2],f32>
%1 = torch.nn_module {
  torch.slot "by", %0 : !torch.tensor<[2],f32>
} : !torch.nn.Module<"__torch__.Scale">
%2 = torch.tensor.literal(dense<[5.0, 7.0]> : tensor<2xf32>) : !torch.tensor<[2],f32>
%3 = torch.nn_module {
  torch.slot "by", %2 : !torch.tensor<[2],f32>
} : !torch.nn.Module<"__torch__.Scale">
%int5 = torch.constant.int 5
%4 = torch.nn_module {
  torch.slot "n", %int5 : !torch.int
  torch.slot "a", %1 : !torch.nn.Module<"__torch__.Scale">
  torch.slot "b", %3 : !torch.nn.Module<"__torch__.Scale">
} : !torch.nn.Module<"__torch__.Net">
