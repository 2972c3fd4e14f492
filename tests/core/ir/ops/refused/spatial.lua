-- RUN: tgdb lua %s
-- Ops on images and signals refuse these calls, and name the cause.
local tg = require "tg"

local inputs = [[
tg 1
input line: f32[1, 2, 4] = ones()
input image: f32[1, 2, 3, 3] = ones()
input grid: f32[1, 2, 2, 2] = ones()
input matrix: f32[2, 3] = ones()
input long: f32[5000] = ones()
input z: c64[3] = ones()
]]

local cases = {
    { 'conv2d(image, grid, none, 2, "same")', "needs a stride of 1" },
    { "conv2d(line, line)", "must have rank 4" },
    { "avg_pool2d_backward(image, image, 2, 2, 0, false, true, none)", "the gradient must have the shape" },
    { "adaptive_max_pool2d_backward(grid, image, grid)", "the indices must be i64" },
    { "fractional_max_pool2d(image, 2, 3, line)", "random samples for each plane" },
    { "reflection_pad1d(line, [4, 0])", "less than the dim" },
    { "replication_pad2d(image, [1, 1])", "needs 4 numbers" },
    { 'pad(line, [5, 0], "circular")', "wrap around only once" },
    { "col2im(line, [3, 3], [1, 2], [1, 1], [0, 0], [1, 1])", "a column for each window" },
    { "pixel_shuffle(image, 2)", "does not divide the channels" },
    { "upsample_nearest2d.vec(image, none, none)", "either output_size or scale_factors" },
    { "upsample_bilinear2d(line, [2, 2], false)", "needs rank 4" },
    { "grid_sampler_2d(image, image, 0, 0, false)", "2 coordinates for each point" },
    { "grid_sampler_2d(image, grid, 3, 0, false)", "no such interpolation_mode" },
    { "affine_grid_generator(line, [1, 1, 2, 2], false)", "theta must have the shape" },
    { "tensordot(matrix, matrix, [0], [1])", "differ in size" },
    { 'einsum("ij,jk", [matrix, matrix])', "a letter stands for two sizes" },
    { 'einsum("i", [matrix])', "does not fit rank 2" },
    { "_fft_c2r(z, [0], 0, 8)", "too large for the input" },
    { "fft_rfft(long)", "tgdb lacks Fourier transforms longer than" },
}

for _, case in ipairs(cases) do
    local call, cause = case[1], case[2]
    local ok, message = pcall(tg.parse, inputs .. "y = " .. call .. "\noutput y\n")
    assert(not ok, call .. " was accepted")
    assert(message:find(cause, 1, true), call .. " gave: " .. message)
end
