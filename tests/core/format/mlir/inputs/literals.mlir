#inner = loc("net.py":7:3)
#outer = loc("block"(#inner))
module attributes {torch.debug_module_name = "Net"} {
  util.global private @scale {noinline} = dense<[2.0, 4.0]> : tensor<2xf32>
  func.func @main() -> (!torch.vtensor<[2],f32>, !torch.vtensor<[2,2],si8>, !torch.vtensor<[2],f16>,
                        !torch.vtensor<[9],i1>, !torch.vtensor<[1],complex<f32>>, !torch.vtensor<[3],bf16>) {
    %bytes = torch.vtensor.literal(dense<"0x0000803F000000C0"> : tensor<2xf32>) : !torch.vtensor<[2],f32>
    %blob = torch.vtensor.literal(dense_resource<bias> : tensor<2xf32>) : !torch.vtensor<[2],f32>
    %loaded = util.global.load @scale : tensor<2xf32>
    %scale = torch_c.from_builtin_tensor %loaded : tensor<2xf32> -> !torch.vtensor<[2],f32>
    %float5.000000e-01 = torch.constant.float 5.000000e-01
    %0 = torch.aten.addcmul %blob, %bytes, %scale, %float5.000000e-01
        : !torch.vtensor<[2],f32>, !torch.vtensor<[2],f32>, !torch.vtensor<[2],f32>, !torch.float
        -> !torch.vtensor<[2],f32> loc(#outer)
    %1 = torch.vtensor.literal(dense<[[1, -2], [3, -128]]> : tensor<2x2xsi8>) : !torch.vtensor<[2,2],si8>
    %2 = torch.vtensor.literal(dense<[0xFC00, -1.5e+00]> : tensor<2xf16>) : !torch.vtensor<[2],f16>
    %3 = torch.vtensor.literal(dense<"0x0501"> : tensor<9xi1>) : !torch.vtensor<[9],i1>
    %4 = torch.vtensor.literal(dense<(1.0,-2.0)> : tensor<1xcomplex<f32>>) : !torch.vtensor<[1],complex<f32>>
    %5 = torch.vtensor.literal(dense<2.5> : tensor<3xbf16>) : !torch.vtensor<[3],bf16>
    return %0, %1, %2, %3, %4, %5 : !torch.vtensor<[2],f32>, !torch.vtensor<[2,2],si8>, !torch.vtensor<[2],f16>,
        !torch.vtensor<[9],i1>, !torch.vtensor<[1],complex<f32>>, !torch.vtensor<[3],bf16>
  } loc(unknown)
}

{-#
  dialect_resources: {
    builtin: {
      bias: "0x04000000000020410000A041"
    }
  }
#-}
