//! The SFace file loads in no runtime as it is: it lists its weights as inputs, and stores them as
//! 8-bit blocks. This turns them back into plain constants.

use anyhow::{Context, Result, bail};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{GraphProto, NodeProto, TensorProto};

/// Replaces each blockwise `DequantizeLinear` node, and the constants that it reads, with its
/// result.
pub fn fold(graph: &mut GraphProto) -> Result<()> {
    drop_false_inputs(graph);
    let constants = &mut graph.initializer;
    let dequantizes = |node: &mut NodeProto| {
        let is_blockwise = node
            .attribute
            .iter()
            .any(|attribute| attribute.name == "block_size");
        node.op_type == "DequantizeLinear" && is_blockwise
    };
    for node in graph.node.extract_if(.., dequantizes) {
        let weights = dequantize(&node, constants)?;
        constants.retain(|constant| !node.input.contains(&constant.name));
        constants.push(weights);
    }
    Ok(())
}

/// Drops the inputs that are constants, or that no node reads.
fn drop_false_inputs(graph: &mut GraphProto) {
    let nodes = &graph.node;
    let constants = &graph.initializer;
    graph.input.retain(|input| {
        let is_read = nodes.iter().any(|node| node.input.contains(&input.name));
        is_read && find_constant(constants, &input.name).is_none()
    });
}

fn find_constant<'a>(constants: &'a [TensorProto], name: &str) -> Option<&'a TensorProto> {
    constants.iter().find(|constant| constant.name == name)
}

/// Each block along the last axis has its own scale and zero point.
fn dequantize(node: &NodeProto, constants: &[TensorProto]) -> Result<TensorProto> {
    let inputs: Vec<_> = node
        .input
        .iter()
        .filter_map(|name| find_constant(constants, name))
        .collect();
    let [values, scales, zero_points] = inputs[..] else {
        bail!("{} does not dequantize a constant", node.output[0])
    };
    let row_length = *values.dims.last().context("weights have an axis")? as usize;
    let block_length = node.get_attr::<usize>("block_size")?;

    let rows = values.raw_data.chunks(row_length);
    let blocks = rows.flat_map(|row| row.chunks(block_length));
    let (scales, _) = scales.raw_data.as_chunks();
    let mut raw_data = Vec::with_capacity(values.raw_data.len() * size_of::<f32>());
    for ((block, &scale), &zero_point) in blocks.zip(scales).zip(&zero_points.raw_data) {
        let scale = f32::from_le_bytes(scale);
        let zero_point = f32::from(zero_point.cast_signed());
        for value in block {
            let weight = (f32::from(value.cast_signed()) - zero_point) * scale;
            raw_data.extend(weight.to_le_bytes());
        }
    }
    Ok(TensorProto {
        name: node.output[0].clone(),
        dims: values.dims.clone(),
        data_type: DataType::Float.into(),
        raw_data,
        ..TensorProto::default()
    })
}
