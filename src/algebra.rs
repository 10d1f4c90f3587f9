//! The matrix decompositions that training and the experiments need, between ndarray and faer.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::linear::Linear;

/// The floor under a variance, so that dividing by it stays finite.
const LEAST_VARIANCE: f32 = 1e-12;
/// The floor under a squared length, for the same reason.
const LEAST_SQUARED_LENGTH: f32 = 1e-20;
/// An eigenvalue under this share of the largest is rounding noise.
const NEGLIGIBLE_EIGENVALUE: f32 = 1e-6;

fn to_faer(matrix: ArrayView2<f32>) -> Mat<f32> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |row, column| {
        matrix[(row, column)]
    })
}

fn from_faer(matrix: MatRef<f32>) -> Array2<f32> {
    Array2::from_shape_fn(matrix.shape(), |at| matrix[at])
}

/// Equally long rows as a matrix.
pub fn stack<R: AsRef<[f32]>>(rows: &[R]) -> Array2<f32> {
    let width = rows.first().map_or(0, |row| row.as_ref().len());
    let values = rows.iter().flat_map(|row| row.as_ref()).copied().collect();
    Array2::from_shape_vec((rows.len(), width), values).expect("rows are equally long")
}

/// Subtracts the mean row, and returns it.
pub fn centre(rows: &mut Array2<f32>) -> Array1<f32> {
    let mean = rows.sum_axis(Axis(0)) / rows.nrows().max(1) as f32;
    *rows -= &mean;
    mean
}

/// The mean of the rows' outer products: their covariance, once they are centred.
pub fn scatter(rows: &Array2<f32>) -> Array2<f32> {
    let rows = rows.as_standard_layout();
    let values = rows.as_slice().expect("standard layout");
    let matrix = MatRef::from_row_major_slice(values, rows.nrows(), rows.ncols());
    let products = matrix.transpose() * matrix;
    from_faer(products.as_ref()) / rows.nrows().max(1) as f32
}

/// Adds `share` of the mean of the diagonal to the diagonal.
pub fn regularised(mut matrix: Array2<f32>, share: f32) -> Array2<f32> {
    let mean_variance = matrix.diag().mean().unwrap_or(0.0);
    let ridge = share * mean_variance.max(LEAST_VARIANCE);
    matrix.diag_mut().mapv_inplace(|value| value + ridge);
    matrix
}

/// The eigenvalues of a symmetric matrix, largest first, and their eigenvectors as rows.
pub fn eigen(matrix: &Array2<f32>) -> (Array1<f32>, Array2<f32>) {
    let ascending = to_faer(matrix.view())
        .self_adjoint_eigen(Side::Lower)
        .expect("the matrix is finite");
    let values = ascending.S().column_vector().iter().rev().copied();
    let vectors = ascending.U().transpose().reverse_rows();
    (values.collect(), from_faer(vectors))
}

/// The unit axes, as rows, along which centred rows vary most.
pub fn principal_axes(rows: &Array2<f32>, count: usize) -> Array2<f32> {
    if rows.nrows() < rows.ncols() {
        return principal_axes_by_gram_matrix(rows, count);
    }
    let (_, axes) = eigen(&scatter(rows));
    axes.slice_move(s![..count, ..])
}

/// From the rows' products with each other: the smaller problem, with fewer rows than columns.
fn principal_axes_by_gram_matrix(rows: &Array2<f32>, count: usize) -> Array2<f32> {
    let (values, row_weights) = eigen(&rows.dot(&rows.t()));
    // Rows that repeat span fewer axes than were asked for.
    let spanned = values
        .iter()
        .take(count)
        .filter(|&&value| value > values[0] * NEGLIGIBLE_EIGENVALUE)
        .count()
        .max(1);
    let axes = row_weights.slice(s![..spanned, ..]).dot(rows);
    let lengths = values
        .slice(s![..spanned])
        .mapv(|value| value.max(LEAST_SQUARED_LENGTH).sqrt());
    axes / lengths.insert_axis(Axis(1))
}

/// The map under which a positive definite covariance becomes the identity.
fn whitening(covariance: &Array2<f32>) -> Array2<f32> {
    let (variances, axes) = eigen(covariance);
    let standard_deviations = variances.mapv(|variance| variance.max(LEAST_VARIANCE).sqrt());
    axes / &standard_deviations.insert_axis(Axis(1))
}

/// The ratios of `signal` to `noise`, best first, and the directions that have them, as rows.
/// Each direction is scaled to unit noise, and `noise` must be positive definite.
pub fn discriminants(signal: &Array2<f32>, noise: &Array2<f32>) -> (Array1<f32>, Array2<f32>) {
    let whitening = whitening(noise);
    let whitened_signal = whitening.dot(signal).dot(&whitening.t());
    let (ratios, directions) = eigen(&whitened_signal);
    (ratios, directions.dot(&whitening))
}

/// Ridge regression from the rows of `inputs` to those of `outputs`.
pub fn ridge(mut inputs: Array2<f32>, mut outputs: Array2<f32>, penalty: f32) -> Linear {
    let input_mean = centre(&mut inputs);
    let output_mean = centre(&mut outputs);
    let covariance = regularised(scatter(&inputs), penalty);
    let cross_covariance = inputs.t().dot(&outputs) / inputs.nrows() as f32;
    let weights = solve(&covariance, &cross_covariance).reversed_axes();
    Linear::through(&weights, &input_mean, &output_mean)
}

/// The X in `matrix` X = `product`, for a positive definite matrix.
pub fn solve(matrix: &Array2<f32>, product: &Array2<f32>) -> Array2<f32> {
    let factors = to_faer(matrix.view())
        .llt(Side::Lower)
        .expect("the matrix is positive definite");
    from_faer(factors.solve(to_faer(product.view())).as_ref())
}
