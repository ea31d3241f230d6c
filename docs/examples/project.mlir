// Appends tokens to a cache, pads the rows to a multiple of 8, and projects them.
func.func @project(
    %past: tensor<?x64xf32> {shapesym.shape = ["past", 64]},
    %tokens: tensor<?x64xf32> {shapesym.shape = ["seq", 64]},
    %weight: tensor<64x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %all = tensor.concat dim(0) %past, %tokens : (tensor<?x64xf32>, tensor<?x64xf32>) -> tensor<?x64xf32>
  %length = tensor.dim %all, %c0 : tensor<?x64xf32>
  %extra = affine.apply affine_map<()[n] -> ((n ceildiv 8) * 8 - n)>()[%length]
  %padded = tensor.pad %all low[0, 0] high[%extra, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x64xf32> to tensor<?x64xf32>
  %rows = tensor.dim %padded, %c0 : tensor<?x64xf32>
  %columns = tensor.dim %weight, %c1 : tensor<64x?xf32>
  %empty = tensor.empty(%rows, %columns) : tensor<?x?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  %product = linalg.matmul ins(%padded, %weight : tensor<?x64xf32>, tensor<64x?xf32>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  %width = tensor.dim %product, %c1 : tensor<?x?xf32>
  %result = tensor.extract_slice %product[0, 0] [%length, %width] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  func.return %result : tensor<?x?xf32>
}
