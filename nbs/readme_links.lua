-- The README sits one folder above index.ipynb, so its relative links and images need nbs/ in front.
if not FORMAT:match("html") then
  local function moved(target)
    return (target:match("^%a+:") or target:match("^#")) and target or "nbs/" .. target
  end
  function Link(link) link.target = moved(link.target) return link end
  function Image(image) image.src = moved(image.src) return image end
end
