//! The matrix decompositions that training and the experiments need, between ndarray and faer.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::linear::Linear;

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
    let matrix = MatRef::from_row_major_slice(
        rows.as_slice().expect("standard layout"),
        rows.nrows(),
        rows.ncols(),
    );
    from_faer((matrix.transpose() * matrix).as_ref()) / rows.nrows().max(1) as f32
}

/// Adds `share` of the mean of the diagonal to the diagonal.
pub fn regularised(mut matrix: Array2<f32>, share: f32) -> Array2<f32> {
    let ridge = share * matrix.diag().mean().unwrap_or(0.0).max(1e-12);
    matrix.diag_mut().mapv_inplace(|value| value + ridge);
    matrix
}

/// The eigenvalues of a symmetric matrix, largest first, and their eigenvectors as rows.
pub fn eigen(matrix: &Array2<f32>) -> (Array1<f32>, Array2<f32>) {
    let eigen = to_faer(matrix.view())
        .self_adjoint_eigen(Side::Lower)
        .expect("the matrix is finite");
    let values = eigen.S().column_vector().iter().rev().copied().collect();
    (values, from_faer(eigen.U().transpose().reverse_rows()))
}

/// The unit axes, as rows, along which centred rows vary most. With fewer rows than columns they are found
/// from the rows' own products, which is the smaller problem.
pub fn principal_axes(rows: &Array2<f32>, count: usize) -> Array2<f32> {
    if rows.nrows() >= rows.ncols() {
        return eigen(&scatter(rows)).1.slice_move(s![..count, ..]);
    }
    let (values, mixes) = eigen(&rows.dot(&rows.t()));
    // Rows that repeat span fewer axes than were asked for, and the rest would be rounding noise.
    let count = values
        .iter()
        .take(count)
        .filter(|&&value| value > values[0] * 1e-6)
        .count()
        .max(1);
    let lengths = values
        .slice(s![..count])
        .mapv(|value| value.max(1e-20).sqrt());
    mixes.slice(s![..count, ..]).dot(rows) / lengths.insert_axis(Axis(1))
}

/// The directions, as rows, that have the most `signal` for their `noise`, best first, and that ratio.
/// Each is scaled to unit noise, and `noise` must be positive definite.
pub fn discriminants(signal: &Array2<f32>, noise: &Array2<f32>) -> (Array1<f32>, Array2<f32>) {
    let (variances, axes) = eigen(noise);
    let whiten = axes
        / &variances
            .mapv(|variance| variance.max(1e-12).sqrt())
            .insert_axis(Axis(1));
    let (ratios, directions) = eigen(&whiten.dot(signal).dot(&whiten.t()));
    (ratios, directions.dot(&whiten))
}

/// Ridge regression from the rows of `inputs` to those of `outputs`.
pub fn ridge(mut inputs: Array2<f32>, mut outputs: Array2<f32>, penalty: f32) -> Linear {
    let (input_mean, output_mean) = (centre(&mut inputs), centre(&mut outputs));
    let gram = to_faer(regularised(scatter(&inputs), penalty).view());
    let moments = to_faer((inputs.t().dot(&outputs) / inputs.nrows() as f32).view());
    let weights = gram
        .llt(Side::Lower)
        .expect("the penalty makes it positive definite")
        .solve(moments);
    Linear::through(&from_faer(weights.transpose()), &input_mean, &output_mean)
}
