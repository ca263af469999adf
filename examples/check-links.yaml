# Finds links between Markdown files that lead nowhere. It needs no key and no network.
#
#   braidrun run examples/check-links.yaml --var dir=docs
#
# The run fails if a link is broken, so it can stand as a CI step.
name: check-links

variables:
  dir: .

workflow:
  - step: pages
    code:
      language: bash
      script: |
        cd -- {{var:dir}}
        find . -name node_modules -prune -o -name '.?*' -prune -o -name '*.md' -type f -print | sort

  # Four pages at a time. Each gives its count of links, then those that are broken.
  - step: scan
    iterate_over:
      source: "{{steps.pages.output}}"
      item_variable: page
      parallel: true
      max_parallel: 4
    code:
      language: bash
      script: |
        cd -- {{var:dir}}
        page={{var:page}}
        awk '/^ *```/ { code = !code } !code { gsub(/`[^`]*`/, ""); print }' "$page" |
          { grep -oE '\]\([^):#/ ][^):# ]*[)# ]' || true; } |
          while read -r link; do
            target=${link:2} && target=${target%[)#]} && target=${target//%20/ }
            if [ -e "${page%/*}/$target" ]; then echo ok; else echo "broken ${page#./}: $target"; fi
          done

  - step: report
    function: |
      const pages = <pages.content>.split("\n").filter(Boolean);
      const links = <scan.content>.split("\n").filter(line => /^(ok|broken)/.test(line));
      const broken = links.filter(line => line !== "ok").map(line => line.slice(7));
      if (broken.length > 0) {
        throw new Error(`${broken.length} of ${links.length} links lead nowhere\n${broken.join("\n")}`);
      }
      return `${pages.length} pages, ${links.length} links, none broken`;
