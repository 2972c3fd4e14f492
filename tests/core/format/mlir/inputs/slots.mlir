torch.global_slot.module_initializer {
  %0 = torch.tensor.literal(dense<[2.0, 3.0]> : tensor<2xf32>) : !torch.tensor<[2],f32>
  torch.initialize.global_slots [ @a.weight(%0 : !torch.tensor<[2],f32>) ]
}
torch.global_slot "private" @a.weight : !torch.tensor
torch.global_slot "private" @bias : !torch.tensor<[2],f32> {
  %0 = torch.tensor.literal(dense<[5.0, 7.0]> : tensor<2xf32>) : !torch.tensor<[2],f32>
  torch.global_slot.init %0 : !torch.tensor<[2],f32>
}
func.func @forward() -> !torch.tensor {
  %0 = torch.global_slot.get @a.weight : !torch.tensor
  %1 = torch.global_slot.get @bias : !torch.tensor<[2],f32>
  %2 = torch.aten.mul.Tensor %0, %1 : !torch.tensor, !torch.tensor<[2],f32> -> !torch.tensor
  torch.global_slot.set @a.weight = %2 : !torch.tensor
  %3 = torch.global_slot.get @a.weight : !torch.tensor
  return %3 : !torch.tensor
}
