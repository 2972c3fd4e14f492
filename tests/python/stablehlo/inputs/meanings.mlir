// Ops whose meaning is not that of their likes in ATen.
func.func @main() -> (tensor<2xi32>, tensor<4xi32>, tensor<2xi32>, tensor<4xi32>, tensor<3xi32>, tensor<2xui64>, tensor<2xi4>, tensor<4xf32>) {
  %row = stablehlo.constant dense<[10, 20, 30, 40]> : tensor<4xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %places = stablehlo.constant dense<[[-3], [2]]> : tensor<2x1xi32>
  %clamped = stablehlo.dynamic_slice %row, %nine, sizes = [2] : (tensor<4xi32>, tensor<i32>) -> tensor<2xi32>
  %cropped = stablehlo.pad %row, %zero, low = [-2], high = [-1], interior = [1] : (tensor<4xi32>, tensor<i32>) -> tensor<4xi32>
  %gathered = "stablehlo.gather"(%row, %places) {slice_sizes = array<i64: 1>,
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
  } : (tensor<4xi32>, tensor<2x1xi32>) -> tensor<2xi32>
  %dropped = "stablehlo.scatter"(%row, %places, %clamped) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %difference = stablehlo.subtract %a, %b : tensor<i32>
      stablehlo.return %difference : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
  } : (tensor<4xi32>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<4xi32>
  %sums = "stablehlo.reduce_window"(%row, %zero) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %sum = func.call @plus(%a, %b) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      stablehlo.return %sum : tensor<i32>
  }) {window_dimensions = array<i64: 2>, window_dilations = array<i64: 2>, padding = dense<[[1, 0]]> : tensor<1x2xi64>
  } : (tensor<4xi32>, tensor<i32>) -> tensor<3xi32>
  %large = stablehlo.constant dense<[18446744073709551615, 7]> : tensor<2xui64>
  %divisors = stablehlo.constant dense<[1, 9223372036854775809]> : tensor<2xui64>
  %quotients = stablehlo.divide %large, %divisors : tensor<2xui64>
  %small = stablehlo.constant dense<[7, -8]> : tensor<2xi4>
  %wrapped = stablehlo.add %small, %small : tensor<2xi4>
  %ties = stablehlo.constant dense<[0.5, -2.5, 0.49999997, -0.0]> : tensor<4xf32>
  %rounded = stablehlo.round_nearest_afz %ties : tensor<4xf32>
  return %clamped, %cropped, %gathered, %dropped, %sums, %quotients, %wrapped, %rounded
    : tensor<2xi32>, tensor<4xi32>, tensor<2xi32>, tensor<4xi32>, tensor<3xi32>, tensor<2xui64>, tensor<2xi4>, tensor<4xf32>
}

func.func private @plus(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %sum = stablehlo.add %a, %b : tensor<i32>
  return %sum : tensor<i32>
}
