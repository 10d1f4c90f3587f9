//! The SFace file loads in no runtime as it is: it lists its weights as inputs, and stores them as
//! 8-bit blocks. This turns them back into plain constants.

use anyhow::{Context, Result, bail};
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{GraphProto, NodeProto, TensorProto};

pub fn fold(graph: &mut GraphProto) -> Result<()> {
    let is_read = |name: &String| graph.node.iter().any(|node| node.input.contains(name));
    graph.input.retain(|input| {
        is_read(&input.name)
            && graph
                .initializer
                .iter()
                .all(|constant| constant.name != input.name)
    });
    for node in graph
        .node
        .extract_if(.., |node| node.op_type == "DequantizeLinear")
    {
        let weights = dequantize(&node, &graph.initializer)?;
        graph
            .initializer
            .retain(|constant| !node.input.contains(&constant.name));
        graph.initializer.push(weights);
    }
    Ok(())
}

/// Each block along the last axis has its own scale and zero point.
fn dequantize(node: &NodeProto, constants: &[TensorProto]) -> Result<TensorProto> {
    let inputs: Vec<_> = node
        .input
        .iter()
        .filter_map(|name| constants.iter().find(|constant| constant.name == *name))
        .collect();
    let [values, scales, zeros] = inputs[..] else {
        bail!("{} does not dequantize a constant", node.output[0])
    };
    let (row, block) = (
        *values.dims.last().context("weights have an axis")? as usize,
        node.get_attr::<usize>("block_size")?,
    );
    let blocks = values
        .raw_data
        .chunks(row)
        .flat_map(|row| row.chunks(block));
    let weights = blocks
        .zip(scales.raw_data.as_chunks().0)
        .zip(&zeros.raw_data[..])
        .flat_map(|((block, &scale), zero)| {
            block.iter().map(move |value| {
                (f32::from(value.cast_signed()) - f32::from(zero.cast_signed()))
                    * f32::from_le_bytes(scale)
            })
        });
    Ok(TensorProto {
        name: node.output[0].clone(),
        dims: values.dims.clone(),
        data_type: DataType::Float.into(),
        raw_data: weights.flat_map(f32::to_le_bytes).collect(),
        ..TensorProto::default()
    })
}
