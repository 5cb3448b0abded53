-- Output that draws boxes or rules must not wrap. styles.scss sets it small enough for 80 columns.
function CodeBlock(block)
  if FORMAT:match("html") and #block.classes == 0 and (block.text:find("─") or block.text:find("│")) then
    block.classes:insert("boxes")
    return block
  end
end
